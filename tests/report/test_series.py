import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text

from ampsweep.report.series import at, distinct, evenly_spaced, factors, run_fingerprints, thinned
from ampsweep.report.text import describe, literal, number

quick = settings(max_examples=40, derandomize=True, deadline=None)


def test_a_repeated_curve_counts_once_and_drops_the_idle_key(repeated):
    expected = [{"family": "flat"}, {"family": "curved", "bend": 0.02}, {"family": "curved", "bend": 0.06}]
    from_runs = distinct(run_fingerprints(repeated.runs, ["alpha", "N"]))
    assert [one.labels for one in from_runs] == [one.labels for one in repeated.curves] == expected
    assert factors(from_runs) == [("family", "bend")]


def test_curves_without_runs_are_not_taken_for_repeats(repeated):
    assert len(distinct(run_fingerprints(repeated.runs.where(False), ["alpha", "N"]))) == 4


@quick
@given(st.lists(st.integers(0, 3), min_size=12, max_size=12))
def test_every_value_gets_exactly_one_series(values):
    marks = xr.DataArray(np.reshape(values, (2, 3, 2)), {"a": [1, 2], "b": ["x", "y", "z"], "c": [0.1, 0.2]})
    series = distinct(marks)
    assert sorted(marks.sel(one.where).item() for one in series) == sorted(set(values))
    assert all(marks.values[one.index] == marks.sel(one.where) for one in series)


def test_a_dataset_that_was_selected_elsewhere_gives_nan():
    data = xr.DataArray([1.0, 2.0], {"rho": [0.1, 0.2]})
    assert at(data.sel(rho=0.2), {"rho": 0.2}) == 2
    assert at(data.sel(rho=0.2), {"rho": 0.1}).isnull()
    assert at(data, {"rho": 0.7}).isnull()


@quick
@given(st.integers(1, 60), st.integers(1, 60), st.integers(2, 50))
def test_thinning_keeps_to_the_limit_and_spreads_over_the_range(first, second, most):
    kept = evenly_spaced(range(first), most)
    assert (len(set(kept)), kept[0], kept[-1]) == (min(first, most), 0, first - 1)
    data = thinned(xr.Dataset(coords={"a": range(first), "b": range(second)}), ["a", "b"], most)
    assert min(first * second, most) / 2 <= data.sizes["a"] * data.sizes["b"] <= most


@quick
@given(st.text(alphabet="$\\{a_^"))
def test_text_is_never_taken_for_tex(text):
    assert not is_math_text(literal(text))


@pytest.mark.parametrize(("value", "text"), [(0.35, "0.35"), (1e-8, "10⁻⁸"), (-2.5e6, "−2.5×10⁶"), (0, "0")])
def test_numbers(value, text):
    assert number(value) == text


def test_labels_name_a_key_where_the_value_alone_is_ambiguous():
    assert describe({"ensemble": "haar", "rho": 0.3, "N": 10**6}) == "haar, ρ = 0.3, N = 1000000"
    assert describe({"prior": "gaussian", "ensemble": "gaussian"}) == "prior = gaussian, ensemble = gaussian"
    assert describe({"student_prior": "gaussian"}) == "student_prior = gaussian"


@pytest.mark.parametrize("lazy", [False, True])
def test_curves_with_the_same_total_time_are_not_repeats(lazy):
    seconds = [[1.0, 3.0], [2.0, 2.0], [1.0, 3.0], [np.nan, np.nan], [np.nan, np.nan]]
    runs = xr.Dataset({"seconds": (("rho", "seed"), seconds)}, {"rho": [1, 2, 3, 4, 5]})
    found = distinct(run_fingerprints(runs.chunk(seed=1) if lazy else runs))
    assert [one.where["rho"] for one in found] == [1, 2, 4, 5]
