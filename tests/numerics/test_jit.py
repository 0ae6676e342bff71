import os
import subprocess
import sys

RUNS = """
import ampsweep
print(ampsweep.simulate(rho=0.3, alpha=0.6, N=[200, 600], seeds=4).mse.values.tobytes().hex())
"""


def test_kernels_round_alike_when_just_compiled_and_when_loaded(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", RUNS], env=environment)
    assert any(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", RUNS], env=environment) == compiled
