"""How often a run that was given up would have succeeded. Run `python -m benchmarks.stalling [scale]`.

Each run is made twice, with `early_stop` on and off. It is the same run up to the early verdict. The second
goes on for up to 1,500 iterations. `scale` multiplies the number of seeds.
"""

import sys

import ampsweep
from benchmarks.harness import table

LIMIT = {"max_iterations": 1500}
# The bit-packed matrix is quickest over very long runs.
SIGNS = LIMIT | {"ensemble": "rademacher"}
BINARY = SIGNS | {"prior": "rademacher"}
LAYER = {"model": "multilayer", "prior": "gaussian", "layer1_channel": "relu", "layer1_ratio": 4}
# Its own budget is the limit here, since `max_iterations` changes its rule.
SK = {"model": "ising", "h": 1, "target_step": 1e-10}
# Each is near the middle of its success curve, where a wrong verdict is likeliest.
CASES = (
    ("linear, ρ = 0.3", SIGNS | {"rho": 0.3, "alpha": 0.5, "N": 500}, 300),
    ("linear, ρ = 0.3", SIGNS | {"rho": 0.3, "alpha": 0.487, "N": 2000}, 150),
    ("linear, ρ = 0.3", SIGNS | {"rho": 0.3, "alpha": 0.483, "N": 8000}, 30),
    ("linear, ρ = 0.6", SIGNS | {"rho": 0.6, "alpha": 0.777, "N": 2000}, 60),
    ("binary perceptron", BINARY | {"channel": "sign", "alpha": 1.53, "N": 1000}, 150),
    ("binary door", BINARY | {"channel": "door", "alpha": 1.64, "N": 1000}, 60),
    ("`lasso_amp`, ρ = 0.1", SIGNS | {"algorithm": "lasso_amp", "rho": 0.1, "alpha": 0.335, "N": 1000}, 100),
    ("VAMP on `dct`, ρ = 0.3", LIMIT | {"ensemble": "dct", "rho": 0.3, "alpha": 0.47, "N": 1024}, 100),
    ("binary committee", BINARY | {"model": "committee", "K": 2, "alpha": 2.05, "N": 500}, 40),
    ("a ReLU layer", SIGNS | LAYER | {"alpha": 0.28, "N": 500}, 40),
    ("SK, h = 1", SK | {"beta": 1.7, "N": 256}, 150),
    ("SK, h = 1", SK | {"beta": 1.75, "N": 1024}, 60),
)


def main(scale: float) -> None:
    row = table("model", "N", "runs", "succeeded", "stalled", "of those, would succeed", "fewer iterations")
    for label, keys, seeds in CASES:
        runs = ampsweep.simulate(**keys, early_stop=[True, False], seeds=round(scale * seeds))
        early, patient = runs.sel(early_stop=True), runs.sel(early_stop=False)
        goal = "converged" if "beta" in keys else "recovered"
        succeeded, stalled = early.status == goal, early.status == "stalled"
        counts = (int(mask.sum()) for mask in (succeeded, stalled, stalled & (patient.status == goal)))
        saved = float(patient.iterations.sum() / early.iterations.sum())
        row(label, keys["N"], early.seed.size, *counts, f"{saved:.1f}×")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1.0)
