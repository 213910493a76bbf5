import numpy as np
import pytest

import fdsel


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="spectra.csv", **given):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fdsel.read_spectra(tmp_path / name, **given)

    return write_and_read


def damage(content, rng):
    scraps = [b"\xff\xff\xff\x7f", b"\xff" * 4, b"\0" * 4, b"\0\0\x80\x7f", b"9e999", b"s99999999"]
    data = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(min(len(data), rng.choice([40, 600, len(data)])) + 1))
        scrap = scraps[rng.integers(len(scraps))] if rng.random() < 0.4 else rng.bytes(1)
        data[at : at + rng.choice([len(scrap)] * 4 + [0, 30])] = scrap
    return bytes(data)


@pytest.fixture
def fuzz(read, tmp_path):
    """Damaged copies give spectra or a clear error; cut ones, the whole spectra or an error."""

    def attempt(content, name):
        try:
            return read(content, name).frame
        except ValueError as error:
            assert str(error).startswith(str(tmp_path / name))
            assert str(error).endswith((".", "?")), error
            return None

    def run(content, name, rounds=150, cuts=True):
        content = content.encode() if isinstance(content, str) else content
        rng, whole = np.random.default_rng(0), read(content, name).frame
        for _ in range(rounds):
            frame = attempt(damage(content, rng), name)
            assert frame is None or (frame.size and frame.columns.is_monotonic_increasing)
        for end in rng.integers(len(content), size=rounds // 3 if cuts else 0):
            frame = attempt(content[:end], name)
            assert frame is None or frame.equals(whole), f"cut at {end}"

    return run
