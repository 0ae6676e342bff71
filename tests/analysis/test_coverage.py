"""The 95% interval covers the truth in independent repeats, and is not needlessly wide."""

import numpy as np
import pytest
from scipy.stats import binom

from support.toy import grid, toy_table

REPEATS = 100


@pytest.mark.parametrize(
    "keys",
    [
        {"alpha": "auto"},
        {"alpha": "auto", "exponent": 0.55, "shift": 0.7, "N": [500, 4000], "precision": 0.007},
        {"alpha": grid(0.45, 0.6, 7), "N": [500, 2000, 8000], "seeds": 10},
        {
            "alpha": 0.6,
            "control": "handicap",
            "handicap": grid(0.04, 0.13, 19),
            "rho": 0.3,
            "N": [1000, 4000],
            "seeds": 12,
        },
    ],
    ids=["adaptive", "law in doubt", "grid", "paired runs"],
)
def test_coverage(keys):
    tables = [toy_table(**keys, root_seed=seed) for seed in range(REPEATS)]
    miss = np.array([table.threshold - table.threshold_theory for table in tables])
    covered = [table.threshold_low <= table.threshold_theory <= table.threshold_high for table in tables]
    length = np.array([table.threshold_high - table.threshold_low for table in tables])
    assert np.sum(covered) >= binom.ppf(0.002, REPEATS, 0.95)
    assert np.nanmean(length) / 2 < 1.6 * 1.96 * np.sqrt(np.nanmean(miss**2))
