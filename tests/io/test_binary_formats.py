"""SPC, OPUS, ASD, OMNIC and PerkinElmer files, written from their layouts."""

import struct
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fdsel

AXIS = 850 + 2.5 * np.arange(12)
VALUES = np.random.default_rng(0).integers(-4000, 4000, (3, 12)) / 2**13  # exact in 16 bits


def spc(flags=4, exponents=(-128,) * 3, order="<", shared=0, axes=None, log=b"", labels=b""):
    """Subfiles whose times fall, so that sorting by time would show."""
    body = AXIS.astype(f"{order}f4").tobytes() if flags & 0xC0 == 0x80 else b""
    for k, (row, exponent) in enumerate(zip(VALUES, exponents, strict=False)):
        own = exponent if flags & 4 else 0
        body += struct.pack(f"{order}BbHf8xI12x", 0, own, k, 9 - k, 12 if axes else 0)
        body += axes[k].astype(f"{order}f4").tobytes() if axes else b""
        bits = 16 if flags & 1 else 32
        kind, scale = ("f4", 1) if exponent == -128 else (f"i{bits // 8}", 2.0 ** (bits - exponent))
        body += (row * scale).astype(order + kind).tobytes()
    version, points = 0x4B if order == "<" else 0x4C, 0 if axes else 12
    fields = (flags, version, 0, shared, points, 850, 877.5, len(exponents), 3, 2)
    header = struct.pack(f"{order}BBBbI2dIBB", *fields).ljust(218, b"\0") + labels.ljust(30, b"\0")
    header += struct.pack(f"{order}I", 512 + len(body) if log else 0)
    return header.ljust(512, b"\0") + body + log


def old_spc(exponents=(1, 2, 3)):
    flags = 4 if len(exponents) > 1 else 0
    content = struct.pack("<BBh3fBB", flags, 0x4D, exponents[0], 12, 877.5, 850, 1, 2)
    content = content.ljust(224, b"\0")
    for row, exponent in zip(VALUES, exponents, strict=False):
        words = (row[::-1] * 2.0 ** (32 - exponent)).astype("<i4").view("<u2").reshape(-1, 2)
        content += struct.pack("<Bb30x", 0, exponent) + words[:, ::-1].tobytes()
    return content


SPC = {
    "floats": spc(4 | 16, shared=-128),
    "an exponent for each": spc(4, (1, 7, -128), shared=3),
    "16 bits": spc(4 | 1, (1, 2, 3)),
    "big-endian": spc(4, (1, -128, 3), ">"),
    "listed axis": spc(4 | 0x80),
    "an axis for each": spc(4 | 0xC0, axes=[AXIS] * 3),
    "odd log": spc(log=b"\xff" * 7),
    "old": old_spc(),
}


@pytest.mark.parametrize("content", SPC.values(), ids=SPC)
def test_spc(read, content):
    spectra = read(content, "a.spc")
    assert_array_equal(spectra.frame, VALUES)
    assert_array_equal(spectra.frame.columns, AXIS)
    assert spectra.signal_unit == "absorbance"


def test_a_single_spc_spectrum_uses_the_exponent_of_the_header(read):
    assert_array_equal(read(spc(0, (5,), shared=5), "renamed.bin").frame, VALUES[:1])
    assert_array_equal(read(old_spc((4,)), "a.spc").frame, VALUES[:1])


def test_spc_labels_replace_the_codes_of_the_units(read):
    spectra = read(spc(4 | 32, labels=b"Raman shift\0Volts\0"), "a.spc")
    assert (spectra.axis_unit, spectra.signal_unit) == ("cm-1", None)


def test_spc_refusals(read):
    with pytest.raises(ValueError, match=r"Shimadzu's own format.*ASCII"):
        read(b"\0\x08\x02\0".ljust(700, b"\0"), "a.SPC")
    with pytest.raises(ValueError, match="Shimadzu's own format"):
        read(b"\xd0\xcf\x11\xe0".ljust(700, b"\0"), "a.spc")
    with pytest.raises(ValueError, match="axis of 'subfile 3'"):
        read(spc(4 | 0xC0, axes=[AXIS, AXIS, 2 * AXIS]), "a.spc")
    with pytest.raises(ValueError, match=r"declares [\d,]+ bytes at byte 512, but has 752"):
        read(spc()[:4] + b"\xff\xff\xff\x7f" + spc()[8:], "a.spc")


def opus_file(values, channel=4, side=3):
    """One block (4 is absorbance) with its parameters. Side 1 is the sample, 2 the background."""

    def parameter(name, value):
        kind, payload = (
            (0, struct.pack("<i", value))
            if isinstance(value, int)
            else (1, struct.pack("<d", value))
        )
        return name + b"\0" + struct.pack("<2h", kind, len(payload) // 2) + payload

    data = values[::-1].astype("<f4")
    fields = {
        b"DPF": 1,
        b"NPT": 12,
        b"FXV": 877.5,
        b"LXV": 850.0,
        b"CSF": 1.0,
        b"MXY": float(data.max()),
        b"MNY": float(data.min()),
    }
    status = (
        b"".join(parameter(*field) for field in fields.items())
        + b"DXU\0\3\0\2\0WN\0\0END\0\0\0\0\0"
    )
    entries = [
        (0x3400, 12, 24),
        (channel << 10 | side << 2 | 0x03, 12, 72),
        (channel << 10 | side << 2 | 0x13, len(status) // 4, 120),
        (0, 0, 0),
    ]
    directory = b"".join(struct.pack("<3i", *entry) for entry in entries)
    return (
        b"\n\n\xfe\xfe"
        + struct.pack("<d3i", 920622.0, 24, 4, 3)
        + directory
        + data.tobytes()
        + status
    )


def test_opus(read):
    spectra = read(opus_file(VALUES[0]), "soil.0")
    assert_allclose(spectra.frame, VALUES[:1])
    assert (spectra.axis_unit, spectra.signal_unit) == ("cm-1", "absorbance")
    with pytest.raises(ValueError, match="damaged"):
        read(opus_file(VALUES[0])[:20], "soil.0")


@pytest.mark.parametrize(("channel", "unit"), [(6, "Kubelka-Munk"), (15, None), (16, None)])
def test_kubelka_munk_log_reflectance_and_atr_are_results(read, channel, unit):
    spectra = read(opus_file(VALUES[0], channel), "soil.0")
    assert_allclose(spectra.frame, VALUES[:1])
    assert spectra.signal_unit == unit


def test_the_opus_background_is_never_recommended(read):
    with pytest.raises(ValueError, match=r"'rf', but no result spectrum\. Compute [^=]*$"):
        read(opus_file(VALUES[0], 1, side=2), "soil.0")
    with pytest.raises(ValueError, match="signal='sm'"):
        read(single := opus_file(VALUES[0], 1, side=1), "soil.0")
    assert_allclose(read(single, "soil.0", signal="sm").frame, VALUES[:1])


def test_a_folder_of_different_opus_blocks_is_refused(tmp_path):
    for k, channel in enumerate([4, 5, 4]):
        (tmp_path / f"soil.{k}").write_bytes(opus_file(VALUES[k], channel))
    with pytest.raises(ValueError, match=r"'soil\.1' in transmittance"):
        fdsel.read_spectra(tmp_path)


def test_a_missing_extra_gives_the_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "brukeropus", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[instruments\]"'):
        read(opus_file(VALUES[0]), "soil.0")


WHITE = 1000.0 + 64 * np.arange(12)


def asd(
    version=b"as7", content=1, kind="<f8", taken=True, description=b"panel", exposure=(17, 16, 16)
):
    header = version.ljust(186, b"\0")
    header += struct.pack("<B4x2fB4xH", content, 850, 2.5, 2 if kind == "<f8" else 0, 12)
    header = header.ljust(390, b"\0") + struct.pack("<I42x2H", *exposure)
    if version == b"ASD":
        return header.ljust(484, b"\0") + VALUES[0].astype(kind).tobytes()
    between = struct.pack("<h16xH", -taken, len(description)) + description
    target, white = ((VALUES[0] * WHITE).astype(kind), WHITE.astype(kind))
    return header.ljust(484, b"\0") + target.tobytes() + between + white.tobytes()


@pytest.mark.parametrize(
    "content", [asd(), asd(b"as6", 0), asd(b"as8", 2, "<f4"), asd(b"ASD", kind="<f4")], ids=range(4)
)
def test_asd_gives_reflectance(read, content):
    spectra = read(content, "leaf.001")
    assert_allclose(spectra.frame, VALUES[:1], rtol=1e-6)
    assert_array_equal(spectra.frame.columns, AXIS)
    assert (spectra.axis_unit, spectra.signal_unit) == ("nm", "reflectance")


def test_asd_without_a_white_reference_gives_counts(read):
    spectra = read(asd(content=0, taken=False), "a.asd")
    assert_allclose(spectra.frame, VALUES[:1] * WHITE)
    assert spectra.signal_unit == "counts"
    assert_allclose(read(asd(), "a.asd", signal="reference").frame, [WHITE])


@pytest.mark.parametrize("exposure", [(34, 16, 16), (17, 16, 40)])
@pytest.mark.parametrize(
    ("how", "signal"),
    [({"taken": False}, None), ({"version": b"ASD", "content": 0}, None), ({}, "target")],
)
def test_asd_counts_are_stacked_only_at_one_exposure(tmp_path, exposure, how, signal):
    for name in "ab":
        (tmp_path / f"{name}.asd").write_bytes(asd(**how))
    assert len(fdsel.read_spectra(tmp_path, signal=signal).frame) == 2
    (tmp_path / "c.asd").write_bytes(asd(**how, exposure=exposure))
    with pytest.raises(ValueError, match=rf"'c.asd' in counts at {exposure[0]} ms"):
        fdsel.read_spectra(tmp_path, signal=signal)


def test_asd_reflectances_are_stacked_at_any_exposure(tmp_path):
    for time in (17, 34):
        (tmp_path / f"{time}.asd").write_bytes(asd(exposure=(time, 16, 16)))
    assert len(fdsel.read_spectra(tmp_path).frame) == 2


def omnic(rows, unit=17):
    blocks = [(27, b"history")]
    for k, row in enumerate(rows):
        described = struct.pack("<4I2f", 3, 12, 1, unit, 877.5, 850)
        blocks += [(107, b"film %d\0" % k), (2, described), (3, row[::-1].astype("<f4").tobytes())]
    head = b"Spectral Data File\r\n".ljust(294, b"\0") + struct.pack("<H8x", len(blocks))
    body = b""
    for key, data in blocks:
        head += struct.pack("<HII6x", key, 304 + 16 * len(blocks) + len(body), len(data))
        body += data
    return head + body


def test_omnic(read):
    single, group = read(omnic(VALUES[:1], 16), "a.spa"), read(omnic(VALUES), "a.spg")
    assert_array_equal(single.frame, VALUES[:1])
    assert_array_equal(single.frame.columns, AXIS)
    assert (single.axis_unit, single.signal_unit) == ("cm-1", "% transmittance")
    assert_array_equal(group.frame, VALUES)
    assert group.names.tolist() == ["film 0", "film 1", "film 2"]


def perkin_elmer(count=12, unit=b"A"):
    def block(kind, data):
        return struct.pack("<HI", kind, len(data)) + data

    members = {
        35704: struct.pack("<H", len(unit)) + unit,
        35698: struct.pack("<2d", 877.5, 850),
        35701: struct.pack("<I", count),
        35703: b"\2\0nm",
        35708: struct.pack("<I", 96) + VALUES[0, ::-1].tobytes(),
    }
    content = b"".join(block(kind, b"#u" + data) for kind, data in members.items())
    head = b"PEPE2D constant interval DataSet file".ljust(44, b"\0")
    return head + block(121, b"history") + block(120, content)


def test_perkin_elmer(read):
    spectra = read(perkin_elmer(), "a.sp")
    assert_array_equal(spectra.frame, VALUES[:1])
    assert_array_equal(spectra.frame.columns, AXIS)
    assert spectra.frame.attrs == {"axis_unit": "nm", "signal_unit": "absorbance"}
    assert read(perkin_elmer(unit=b"%T"), "a.sp").signal_unit == "% transmittance"
    with pytest.raises(ValueError, match="declares 11 points, but holds 12"):
        read(perkin_elmer(count=11), "a.sp")


FUZZED = {
    "a.spc": SPC["an exponent for each"],
    "axes.spc": SPC["an axis for each"],
    "old.spc": old_spc((3,)),
    "a.asd": asd(),
    "a.spg": omnic(VALUES),
    "a.sp": perkin_elmer(),
    "a.0": opus_file(VALUES[0]),
}


@pytest.mark.parametrize("name", FUZZED)
def test_damaged_files(fuzz, name):
    fuzz(FUZZED[name], name)
