"""`disagrees` is rare where theory is right, and the rule where it is off by three times the precision."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from ampsweep.analysis.verdict import LEVEL
from support.toy import grid, toy_table

GRID = {"alpha": grid(0.46, 0.58, 13), "N": [500, 2000, 8000]}
SMOOTH = {"alpha": [0.5, 1], "N": 8000, "smooth": True}


def test_the_p_value_is_five_percent_at_the_ends_of_the_interval():
    honest = toy_table(**GRID)
    lies = [float(honest[name]) - 0.5 for name in ("threshold_low", "threshold", "threshold_high")]
    table = toy_table(**GRID, lie=lies)
    np.testing.assert_allclose(table.p_value, [0.05, 1, 0.05], rtol=1e-3)
    for name in ("threshold", "threshold_low", "threshold_high"):
        assert (table[name] == honest[name]).all()


@pytest.mark.parametrize(("keys", "far"), [(GRID, 0.03), (SMOOTH, 0.3)], ids=["threshold", "point by point"])
def test_the_more_curves_a_study_has_the_more_evidence_it_asks_for(keys, far):
    def lie_with(p_value):
        return brentq(lambda lie: np.log(toy_table(**keys, lie=lie).p_value / p_value), 0.004, far, rtol=0.01)

    slight, doubtful = lie_with(2 * LEVEL), lie_with(LEVEL / 2)
    assert toy_table(**keys, lie=doubtful).verdict == "disagrees"
    table = toy_table(**keys, lie=[0, slight, doubtful, far])
    assert table.verdict.values.tolist() == ["agrees", "agrees", "inconclusive", "disagrees"]


def test_a_curve_without_theory_has_no_p_value():
    table = toy_table(**GRID, silent=True)
    assert np.isnan(table.p_value) and np.isfinite(table.threshold)


def test_a_search_tells_right_theory_from_wrong():
    tables = [toy_table(alpha="auto", lie=[-0.03, 0, 0.03], root_seed=seed) for seed in range(15)]
    verdicts = np.array([table.verdict.values for table in tables])
    assert (verdicts[:, 1] != "agrees").sum() <= binom.ppf(0.999, 15, LEVEL)
    assert (verdicts[:, ::2] == "disagrees").sum() >= binom.ppf(0.002, 30, 0.9)
