"""The verdicts on correct theory, for each kind of transition. Of 20, at most 4 may be `disagrees`
and at least 15 must be `agrees`. A repeat takes seconds, but minutes for `door` and `sk`."""

from benchmarks.harness import table
from benchmarks.repeats import repeated

SEARCH = {"alpha": "auto", "precision": 0.01, "N": [128, 512, 2048]}
CASES = {
    "relu": SEARCH | {"channel": "relu", "rho": 0.1},
    "signless": SEARCH | {"channel": "abs", "prior": "gaussian", "N": [256, 1024, 4096]},
    "door": {"prior": "rademacher", "channel": "door", "alpha": "auto", "precision": 0.05},
    "lasso_amp": SEARCH | {"algorithm": "lasso_amp", "rho": 0.1},
    "haar": SEARCH | {"ensemble": "haar", "rho": 0.3},
    "budget": SEARCH | {"rho": 0.3, "max_iterations": 60},
    "sk": {
        "model": "ising",
        "ensemble": "sk",
        "h": 1,
        "beta": "auto",
        "precision": 0.05,
        "target_step": 1e-10,
    },
}
VERDICTS = ("agrees", "disagrees", "inconclusive")


def main() -> None:
    row = table("case", "precision", *VERDICTS, "mean miss", "half-width", "runs", "largest N", "core-s")
    for name, repeats in repeated(CASES, 20, __doc__):
        row(
            name,
            CASES[name]["precision"],
            *((repeats["verdict"] == verdict).sum() for verdict in VERDICTS),
            (repeats["threshold"] - repeats["threshold_theory"]).mean(),
            repeats["half_width"].mean(),
            round(repeats["runs"].mean()),
            repeats["largest"].max(),
            repeats["seconds"].mean(),
        )


if __name__ == "__main__":
    main()
