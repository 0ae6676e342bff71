"""How often a study with correct theory shows `disagrees`, and how often wrong theory does not.

The model is the synthetic one of the tests, whose threshold is known exactly. A repeat searches 40 curves,
which are judged as one study and, 36 of them, as six studies of 6. It takes about 4 core-seconds.
"""

import argparse
from collections import Counter

from ampsweep.analysis.criterion import success
from ampsweep.analysis.thresholds import thresholds
from ampsweep.core.protocol import Model
from benchmarks.harness import table
from tests.support.toy import Toy, grid, runs_of, toy_study

SEARCH = {"alpha": "auto", "precision": 0.01, "shift": 1.1, "spread": 0.7}
DENSITIES = grid(0.11, 0.89, 40)
STUDIES = [DENSITIES, *(DENSITIES[start : start + 6] for start in range(0, 36, 6))]
# The true exponent of the shift, for each law that is tried.
EXPONENTS = {"spinodal": 2 / 3, "slow": 0.55, "stability": 1.0}


def verdicts(**keys: object) -> list[list[str]]:
    """The verdicts of each of `STUDIES`. A curve's search does not depend on its study, so it runs once."""
    runs = {}
    for curve in toy_study(rho=DENSITIES, **keys).curves:
        made = runs_of(curve)
        runs[curve.identity] = made.assign(success=success(curve, made))
    return [thresholds(toy_study(rho=some, **keys), runs)["verdict"].values.tolist() for some in STUDIES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--law", choices=EXPONENTS, default="spinodal")
    parser.add_argument("--repeats", type=int, default=100, help="with correct theory")
    parser.add_argument(
        "--wrong", type=int, default=3, help="repeats with theory too low, and with it too high"
    )
    parser.add_argument("--first-seed", type=int, default=1000, help="the first repeat's root_seed")
    options = parser.parse_args()
    Model._members["toy"] = Toy
    keys = SEARCH | {"law": options.law, "exponent": EXPONENTS[options.law]}

    row = table(
        "theory is off by",
        "curves",
        "studies",
        "with a `disagrees`",
        "`agrees`",
        "`disagrees`",
        "`inconclusive`",
    )
    for lie, repeats in ((0.0, options.repeats), (-0.03, options.wrong), (0.03, options.wrong)):
        seeds = range(options.first_seed, options.first_seed + repeats)
        studies = [study for seed in seeds for study in verdicts(**keys, lie=lie, root_seed=seed)]
        for curves in (6, 40):
            some = [study for study in studies if len(study) == curves]
            counts = Counter(verdict for study in some for verdict in study)
            alarms = sum("disagrees" in study for study in some)
            row(lie, curves, len(some), alarms, counts["agrees"], counts["disagrees"], counts["inconclusive"])


if __name__ == "__main__":
    main()
