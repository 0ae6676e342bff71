"""The verdicts and intervals on correct theory, for each kind of transition.

A repeat takes seconds, but minutes for the cases in `FINE`.
"""

from typing import Any

from benchmarks.harness import table
from benchmarks.repeats import repeated

SEARCH = {"alpha": "auto", "precision": 0.01, "N": [128, 512, 2048]}
# The slow spinodals, with sizes left to the search. Losses of stability are in `stability`.
FINE: dict[str, dict[str, Any]] = {
    "signless_sparse": {"channel": "abs", "rho": 0.3, "alpha": "auto", "precision": 0.01},
    "door": {"prior": "rademacher", "channel": "door", "alpha": "auto", "precision": 0.01},
}
CASES: dict[str, dict[str, Any]] = {
    "default": SEARCH
    | {"ensemble": ["gaussian", "rademacher"], "rho": [0.1, 0.2, 0.3], "N": [500, 2000, 8000]},
    "six": SEARCH | {"channel": ["linear", "relu"], "rho": [0.15, 0.25, 0.35], "precision": 0.03},
    "relu": SEARCH | {"channel": "relu", "rho": 0.1},
    "signless": {"channel": "abs", "prior": "gaussian", "alpha": "auto", "precision": 0.03},
    "lasso_amp": SEARCH | {"algorithm": "lasso_amp", "rho": 0.1},
    "haar": SEARCH | {"ensemble": "haar", "rho": 0.3},
    "budget": SEARCH | {"rho": 0.3, "max_iterations": 60},
    "sparse": {"ensemble": "sparse", "density": 0.01, "rho": 0.3, "alpha": "auto", "precision": 0.01},
    **{
        f"{name}_coarse": keys | {"precision": round(3 * keys["precision"], 2)} for name, keys in FINE.items()
    },
    **FINE,
}


def main() -> None:
    row = table(
        *("case", "precision", "studies", "all `agrees`", "any `disagrees`", "intervals that hold theory"),
        *("mean miss", "half-width", "largest N", "core-s a study"),
    )
    for name, curves in repeated(CASES, 20, __doc__):
        truth, verdicts = curves["threshold_theory"], curves.groupby("root_seed")["verdict"].agg(set)
        row(
            name,
            CASES[name]["precision"],
            len(verdicts),
            sum(found == {"agrees"} for found in verdicts),
            sum("disagrees" in found for found in verdicts),
            f"{truth.between(curves['threshold_low'], curves['threshold_high']).sum()} of {len(curves)}",
            (curves["threshold"] - truth).mean(),
            curves["half_width"].mean(),
            curves["largest"].max(),
            curves["seconds"].mean(),
        )


if __name__ == "__main__":
    main()
