from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from ampsweep.analysis import fits
from ampsweep.analysis.differences import differences
from ampsweep.analysis.laws import LAWS
from ampsweep.analysis.thresholds import TABLE, thresholds
from ampsweep.core.errors import StudyError
from support.toy import grid, table_of, toy_study, toy_table

SIZES = np.array([500, 2000, 8000])
GRID = {"alpha": grid(0.46, 0.58, 13), "N": SIZES.tolist()}


def half_width(table):
    return float(table.threshold_high - table.threshold_low) / 2


def test_fits_recover_the_curves_and_their_limit(monkeypatch):
    doubting = toy_table(**GRID, seeds=400)
    monkeypatch.setitem(LAWS, "spinodal", replace(LAWS["spinodal"], log_exponent_sd=0.0))
    table = toy_table(**GRID, seeds=400)
    assert half_width(table) < half_width(doubting)
    midpoint, width = 0.5 + 1.4 * SIZES ** (-2 / 3), 0.8 / np.sqrt(SIZES)
    assert (abs(table.midpoint - midpoint) < table.midpoint_high - table.midpoint_low).all()
    np.testing.assert_allclose(table.width, width, rtol=0.15)
    assert table.verdict == "agrees" and half_width(table) < 0.002
    assert table.midpoint_low[-1] > table.threshold_theory, "a direct comparison would fail"

    z = np.array([-1.0, 0, 1])
    values = midpoint[1] + z * width[1]
    np.testing.assert_allclose(fits.success_curve(table, values, 2000), ndtr(z), atol=0.06)
    np.testing.assert_allclose(fits.collapse(table, values, 2000), z, atol=0.2)
    np.testing.assert_allclose(fits.midpoint_law(table, [*SIZES, np.inf]), [*midpoint, 0.5], atol=0.004)


def test_agreement_needs_the_precision():
    assert toy_table(**GRID).verdict == "agrees"
    strict = toy_table(**GRID, precision=1e-3)
    assert strict.verdict == "inconclusive" and "exceeds `precision`" in strict.reason.item()


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"alpha": [0.1, 0.2, 0.3]}, "add larger values of `alpha`"),
        ({"alpha": [0.8, 0.9]}, "add smaller values of `alpha`"),
        ({"alpha": grid(0.44, 0.49, 6), "seeds": 100}, "add larger values of `alpha`"),
        ({"alpha": [0.2, 0.3, 0.8, 0.9]}, "perfectly separated"),
        ({"alpha": [0.2, 0.51, 0.9]}, "perfectly separated"),
        ({"N": [20, 22], "alpha": grid(0.3, 1.1, 9)}, "values that `alpha` cannot take"),
        ({"alpha": 0.51}, "single value"),
        ({"N": 2000}, "finite-size midpoint"),
        ({"N": [2000]}, "two or more values of `N`"),
        ({"faults": 1}, "780 of 780 runs ended in `error`"),
    ],
)
def test_no_number_is_made_up(keys, advice):
    table = toy_table(**GRID | keys)
    assert table.verdict == "inconclusive"
    assert advice in table.reason.item()
    assert np.isnan([table.threshold, table.threshold_low, table.threshold_high]).all()


def test_a_single_size_keeps_its_midpoint():
    table = toy_table(**GRID | {"N": 2000})
    assert "N" not in table.dims
    assert abs(table.midpoint - 0.5088) < table.midpoint_high - table.midpoint_low < 0.02


def test_a_size_without_a_fit_is_named_and_the_others_stand():
    table = toy_table(**GRID | {"N": [*SIZES.tolist(), 10**9], "alpha": grid(0.465, 0.585, 13)})
    assert np.isnan(table.midpoint.values).tolist() == [False, False, False, True]
    assert np.isfinite(table.threshold) and f"At N = {10**9} " in table.reason.item()


def test_success_that_falls_again_is_not_fitted():
    def fail_at_the_end(runs):
        return runs.assign(status=runs.status.where(runs.value < 0.9, "diverged"))

    table = table_of(toy_study(**GRID | {"alpha": [*GRID["alpha"], 1.0]}), fail_at_the_end)
    assert table.verdict == "inconclusive" and "rises and falls" in table.reason.item()


def test_a_stray_failure_far_away_moves_nothing():
    def fail_one(runs):
        return runs.assign(status=runs.status.mask((runs.value == 1) & (runs.seed == 0), "diverged"))

    study = toy_study(**GRID | {"alpha": [*GRID["alpha"], 1.0]})
    np.testing.assert_allclose(table_of(study, fail_one).threshold, table_of(study).threshold, atol=1e-4)


def test_errors_that_hide_failures_cannot_move_the_interval_off_the_truth():
    def crash(runs):
        return runs.assign(
            status=runs.status.mask((runs.status == "converged") & (runs.seed % 2 == 0), "error")
        )

    study = toy_study(**GRID | {"alpha": grid(0.5, 0.54, 9)}, seeds=200)
    whole, holed = table_of(study), table_of(study, crash)
    assert holed.errors > 0 and f"{int(holed.errors)} of 5400 runs" in holed.reason.item()
    assert not (holed.threshold_low > whole.threshold_low or holed.threshold_high < whole.threshold_high)
    assert holed.verdict == "inconclusive"


def test_the_covariate_narrows_the_interval():
    study = toy_study(**GRID, seeds=100)
    with_it, without = table_of(study), table_of(study, lambda runs: runs.drop(columns="luck"))
    ratio = (with_it.midpoint_high - with_it.midpoint) / (without.midpoint_high - without.midpoint)
    assert ratio.mean() < 0.95


def test_fits_use_the_realised_value():
    # At N = 100 these round down by 0.004, which is 3 standard errors of the midpoint.
    keys = {"N": 100, "seeds": 1000, "shift": 0, "spread": 0.5}
    table = toy_table(alpha=grid(0.464, 0.544, 9), **keys)
    assert abs(table.midpoint - 0.5) < 0.002


def test_a_law_that_does_not_fit_is_reported_and_widens_the_interval():
    keys = {"alpha": grid(0.49, 0.6, 23), "N": [250, 1000, 4000, 16000], "seeds": 60}
    study = toy_study(**keys)

    def displace(runs):
        moved = runs.assign(value=runs.value.mask(runs.N == 1000, (runs.value + 0.02).round(3)))
        return moved[moved.value <= 0.6]

    good, bad = table_of(study), table_of(study, displace)
    assert good.law_p_value > 1e-3 and "left out" not in good.reason.item()
    assert "At N = 250, 1000 the midpoint" in bad.reason.item() and half_width(bad) > 1.5 * half_width(good)


def test_the_dataset_follows_the_study_and_tolerates_missing_curves():
    study = toy_study(**GRID, rho=[0.3, 0.31])
    table = thresholds(study, {})
    assert table.midpoint.dims == ("rho", "N") and all(table[name].dims == ("rho",) for name in TABLE)
    assert all(variable.attrs["long_name"] for variable in table.data_vars.values())
    assert (table.verdict == "inconclusive").all() and "no runs" in table.reason.values[0]
    np.testing.assert_allclose(table.threshold_theory, [0.5, 0.51])


def test_differences_between_curves():
    table = toy_table(**GRID, rho=[0.3, 0.3001, 0.33, 0.9], seeds=40)
    pairs = differences(table, "rho").set_index(["first", "second"])
    assert pairs.verdict[0.3].tolist() == ["compatible", "differ", "inconclusive"]
    row = pairs.loc[0.3, 0.33]
    assert row.difference_theory == pytest.approx(-0.03)
    assert row.difference_low < -0.03 < row.difference_high
    arms = [half_width(table.sel(rho=rho)) for rho in (0.3, 0.33)]
    assert row.difference_high - row.difference_low == pytest.approx(2 * np.hypot(*arms), rel=0.02)
    with pytest.raises(StudyError, match="does not sweep `ensemble`"):
        differences(table)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(st.integers(1, 6), st.integers(1, 3), st.sampled_from([0, 1, 0, 1, np.nan])), max_size=80
    )
)
@pytest.mark.filterwarnings("error")
def test_any_outcomes_give_a_verdict_and_a_sound_interval(rows):
    study = toy_study(alpha=grid(0.1, 0.6, 6), N=[100, 200, 300])
    runs = pd.DataFrame(
        [
            (step / 10, 100 * size, seed, "converged", outcome)
            for seed, (step, size, outcome) in enumerate(rows)
        ],
        columns=["value", "N", "seed", "status", "success"],
    )
    table = thresholds(study, {study.curves[0].identity: runs})
    assert table.reason.item()
    if np.isnan(table.threshold):
        assert table.verdict == "inconclusive"
    else:
        assert table.threshold_low < table.threshold < table.threshold_high
