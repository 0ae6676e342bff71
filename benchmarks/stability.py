"""Losses of stability, found where `growth` passes 1. Each search must end as `agrees`: the Ising line to
±0.01 in 60 core-seconds, and specialisation to ±0.03 in 300. The cases `*_coarse` are for coverage: with
`--repeats 20`, at least 17 of their intervals must hold the prediction."""

from benchmarks.harness import table
from benchmarks.repeats import repeated

ISING = {"model": "ising", "beta": "auto", "precision": 0.01}
FINE = {
    "sk": ISING | {"ensemble": "sk", "h": 1},
    "sk_weak": ISING | {"ensemble": "sk", "h": 0.5},
    "wishart": ISING | {"ensemble": "wishart", "load": 0.5, "h": 1},
    "committee": {"model": "committee", "K": 2, "alpha": "auto", "precision": 0.03},
}
COARSER = {"ising": 0.02, "committee": 0.05}
CASES = FINE | {f"{name}_coarse": keys | {"precision": COARSER[keys["model"]]} for name, keys in FINE.items()}


def main() -> None:
    counts, sizes = ("repeats", "agrees", "covered"), ("runs", "largest N", "core-s", "most core-s")
    row = table("case", "precision", *counts, "mean miss", "half-width", *sizes)
    for name, repeats in repeated(CASES, 1, __doc__):
        theory = repeats["threshold_theory"]
        row(
            name,
            CASES[name]["precision"],
            len(repeats),
            (repeats["verdict"] == "agrees").sum(),
            theory.between(repeats["threshold_low"], repeats["threshold_high"]).sum(),
            (repeats["threshold"] - theory).mean(),
            repeats["half_width"].mean(),
            round(repeats["runs"].mean()),
            repeats["largest"].max(),
            repeats["seconds"].mean(),
            repeats["seconds"].max(),
        )


if __name__ == "__main__":
    main()
