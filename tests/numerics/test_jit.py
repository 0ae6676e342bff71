import importlib
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import numba
import numpy as np
import pytest

from ampsweep.channels.linear import Linear

RUNS = """
import ampsweep
print(ampsweep.simulate(rho=0.3, alpha=0.6, N=[200, 600], seeds=4).mse.values.tobytes().hex())
"""


def test_kernels_round_alike_when_just_compiled_and_when_loaded(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", RUNS], env=environment)
    assert any(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", RUNS], env=environment) == compiled


def test_a_sum_does_not_depend_on_where_its_arrays_lie():
    for size in range(1, 70):
        memory, sums = np.random.default_rng(size).standard_normal(1000), set()
        for start in (2 * size, 500):
            y, omega, out = memory[:size], memory[size : 2 * size], memory[start : start + size]
            sums.add(Linear()._evaluate(y, omega, 0.37, out))
        assert len(sums) == 1, size


KERNELS = {
    "constants.py": "OFFSET = 1000\n",
    "parts.py": "from ampsweep.numerics.jit import inline\n@inline\ndef part(x):\n    return x + 100\n",
    "whole.py": (
        "from ampsweep.numerics.jit import kernel\nfrom constants import OFFSET\nfrom parts import part\n"
        "@kernel\ndef whole(x):\n    return part(x) + OFFSET + 10\n"
    ),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a kernel afresh from `tmp_path`, as a new process does."""
    for name, text in KERNELS.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def forget():
        for name in KERNELS:
            sys.modules.pop(name.removesuffix(".py"), None)

    def load():
        forget()
        return importlib.import_module("whole").whole

    yield load
    forget()


def double(path):
    path.write_text(path.read_text().replace(" 10", " 20"))


@contextmanager
def quota(size):
    """Files cannot grow beyond `size` bytes. An index would fit, and machine code does not."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(("name", "edited"), [("whole.py", 1121), ("parts.py", 1211), ("constants.py", 2111)])
def test_an_edit_takes_effect_though_the_cache_cannot_be_written(load, tmp_path, name, edited):
    assert load()(1) == 1111
    double(tmp_path / name)
    with quota(3000):
        assert load()(1) == edited
    assert load()(1) == edited
    cached = load()
    assert cached(1) == edited and cached.stats.cache_hits
    assert len(list(tmp_path.glob("__pycache__/*"))) == 1


@pytest.mark.parametrize("reloaded", [False, True])
def test_an_edit_after_the_import_does_not_label_old_code_as_new(load, tmp_path, reloaded):
    old = load()
    double(tmp_path / "parts.py")
    if reloaded:
        load()
    assert old(1) == 1111
    assert load()(1) == 1211


def test_a_truncated_file_is_compiled_again(load, tmp_path):
    load()(1)
    (path,) = tmp_path.glob("__pycache__/*")
    path.write_bytes(path.read_bytes()[:500])
    assert load()(1) == 1111


OWN_CODE = """
import numba, numpy as np

def vector_loops():
    @numba.njit(fastmath=True)
    def total(x):
        found = 0.0
        for i in range(len(x)):
            found += x[i] * x[i]
        return found
    total(np.ones(3))
    return total.inspect_llvm(total.signatures[0]).count("vec.epilog")

before = vector_loops()
from ampsweep.numerics.jit import inline
assert inline(lambda x: 2 * x)(1) == 2
print(before, vector_loops())
"""


def test_a_users_own_numba_code_compiles_as_it_did():
    before, after = subprocess.check_output([sys.executable, "-c", OWN_CODE]).split()
    assert before == after
