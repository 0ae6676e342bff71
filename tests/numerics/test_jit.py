import os
import subprocess
import sys

import numpy as np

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
