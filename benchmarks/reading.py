"""How fast files are read: a large CSV beside pandas, and folders of instruments' files.

python benchmarks/reading.py [--megabytes 200] [--files 2000] [--samples FILE ...]
"""

import argparse
import os
import shutil
import struct
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import show

from fdsel.io.read import read_spectra

AXIS = np.arange(350.0, 2501)
SCAN = 0.4 + 0.3 * np.sin(AXIS / 90) + np.random.default_rng(0).normal(0, 1e-3, len(AXIS))


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    """The CPU time of one call, which other work on the machine hardly changes."""
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def beside_pandas(path: Path, turns: int = 9) -> dict[str, float]:
    """The best of several turns each, taken alternately."""
    times = [(seconds(read_spectra, path), seconds(pd.read_csv, path)) for _ in range(turns)]
    ours, theirs = np.min(times, axis=0)
    return {"fdsel s": ours, "pandas s": theirs, "ratio": ours / theirs}


def large_csv(folder: Path, megabytes: int, points: int, footer: str = "") -> dict[str, float]:
    """A spectrum in each row."""
    rng, path = np.random.default_rng(0), folder / "large.csv"
    rows = [",".join(f"{x:.6f}" for x in row) for row in rng.random((200, points))]
    with path.open("w") as file:
        file.write("name,fat," + ",".join(str(900 + 2 * k) for k in range(points)) + "\n")
        for k in range(megabytes * 10**6 // (len(rows[0]) + 12)):
            file.write(f"s{k},{k % 170 / 10},{rows[k % len(rows)]}\n")
        file.write(footer)
    return beside_pandas(path)


def long_csv(folder: Path, samples: int = 2000, points: int = 500) -> dict[str, float]:
    """A row for each sample and point."""
    columns = {
        "sample": np.repeat([f"s{k}" for k in range(samples)], points),
        "wavelength": np.tile(900 + 2 * np.arange(points), samples),
        "absorbance": np.random.default_rng(0).random(samples * points).round(6),
    }
    pd.DataFrame(columns).to_csv(folder / "long.csv", index=False)
    return beside_pandas(folder / "long.csv")


def scans() -> dict[str, bytes]:
    """One spectrum of 2,151 points in several formats."""
    n, counts = len(AXIS), np.round(SCAN * 1e5).astype(int)
    pairs = "".join(f"{x},{y:.6f}\r\n" for x, y in zip(AXIS, SCAN, strict=True))
    packed = "".join(
        f"{AXIS[k]:.0f}" + "".join(f"{y:+d}" for y in counts[k : k + 10]) + "\n"
        for k in range(0, n, 10)
    )
    jcamp = f"##TITLE=a\n##YFACTOR=1e-5\n##FIRSTX=350\n##LASTX=2500\n##NPOINTS={n}\n"
    sed = "Comment: \nVersion: 2.2\nColumns [2]:\nData:\nWvl\tReflect. %\n"
    spc = struct.pack("<BBBbI2dI", 0, 0x4B, 0, -128, n, 350, 2500, 1).ljust(544, b"\0")
    asd = (b"as7".ljust(186, b"\0") + struct.pack("<B4x2fB4xH", 1, 350, 1, 2, n)).ljust(484, b"\0")
    return {
        "scan.spc": spc + SCAN.astype("<f4").tobytes(),
        "scan.asd": asd + SCAN.tobytes() + struct.pack("<h18x", -1) + np.ones(n).tobytes(),
        "scan.sed": (sed + pairs.replace(",", "\t")).encode(),
        "scan.jdx": f"{jcamp}##XYDATA=(X++(Y..Y))\n{packed}##END=\n".encode(),
        "scan.csv": f"Wavelength (nm),Reflectance\r\n{pairs}".encode(),
        "commas.txt": ("Title\r\n" + pairs.replace(",", "\t").replace(".", ",") + "End").encode(),
    }


def folder_of(folder: Path, name: str, content: bytes, files: int) -> dict[str, float]:
    """One read of so many copies, with the progress bar."""
    (copies := folder / "copies").mkdir()
    for k in range(files):
        (copies / f"{k}{name}").write_bytes(content)
    points = read_spectra(copies / f"0{name}").frame.shape[1]
    taken = seconds(read_spectra, copies, progress=True)
    shutil.rmtree(copies)
    return {"points": points, "seconds": taken}


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--samples", type=Path, nargs="*", default=[], help="real files to copy")
    given = parser.parse_args()
    contents = scans() | {path.name: path.read_bytes() for path in given.samples}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = {f"{p} points": large_csv(folder, given.megabytes, p) for p in (100, 1000)}
        large["100 points, footer"] = large_csv(folder, given.megabytes, 100, "\nGain,3\nEnd\n")
        large["long, a million rows (18 MB)"] = long_csv(folder)
        show(f"A CSV of {given.megabytes} MB", pd.DataFrame(large).T, "reading.csv")
        folders = {key: folder_of(folder, key, data, given.files) for key, data in contents.items()}
        show(f"A folder of {given.files} files", pd.DataFrame(folders).T, "reading.folders")
    if hasattr(os, "getloadavg"):
        print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
