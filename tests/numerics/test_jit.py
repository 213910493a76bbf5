"""The cache of compiled kernels."""

import importlib
import sys

import pytest

KERNELS = """
from fdsel.numerics.jit import kernel

@kernel
def inner(x):
    return x + 1

@kernel
def outer(x):
    return 2 * inner(x)
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda x: x[: len(x) // 2], lambda x: bytes(len(x))]
)
def test_a_damaged_cache_is_filled_again(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (tmp_path / "some_kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "some_kernels", raising=False)
    module = importlib.import_module("some_kernels")

    def cache_hits():
        assert importlib.reload(module).outer(1) == 4
        return sum(module.outer.stats.cache_hits.values())

    assert [cache_hits(), cache_hits()] == [0, 1]
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    assert [cache_hits(), cache_hits()] == [0, 1]
