import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ampsweep.sweep.search_lattice import snap
from support.toy import searched, toy_study, toy_table


def rounds_of(**keys):
    return searched(toy_study(alpha="auto", **keys).curves[0])[0]


def found(table, truth, precision=0.01):
    """The truth is within 2.81 standard errors, which is the level of `agrees`."""
    half_width = (table.threshold_high - table.threshold_low) / 2
    return abs(table.threshold - truth) < 2.81 / 1.96 * half_width and half_width <= precision


def test_it_reaches_the_precision_and_chooses_sizes():
    table = toy_table(alpha="auto", precision=0.002)
    assert found(table, 0.5, 0.002) and table.N.max() > 4096
    assert "stopped at the requested precision" in table.reason.item()


@pytest.mark.parametrize("lie", [-0.45, 0.04, 5, -3])
def test_a_false_prediction_disagrees(lie):
    table = toy_table(alpha="auto", lie=lie)
    assert found(table, 0.5) and table.verdict == "disagrees"


@pytest.mark.parametrize("truth", [0.05, 0.5, 12])
def test_it_needs_no_theory(truth):
    table = toy_table(alpha="auto", silent=True, handicap=truth - 0.5)
    assert found(table, truth) and table.verdict == "no_theory"


def test_it_finds_a_jump_between_finite_errors():
    assert found(toy_table(alpha="auto", floor=1e-3), 0.5)
    assert found(toy_table(alpha="auto", floor=1e-3, lie=1), 0.5)


@pytest.mark.parametrize("silent", [False, True])
def test_success_may_fall_along_the_control(silent):
    table = toy_table(alpha=0.3, rho="auto", control="rho", silent=silent)
    assert found(table, 0.1) and table.rising == 0


def test_a_tighter_precision_continues_the_same_rounds():
    coarse, fine = rounds_of(precision=0.006), rounds_of(precision=0.002)
    assert len(coarse) < len(fine) and coarse == fine[: len(coarse)]


def test_it_stops_at_the_budget_having_done_part_of_the_same_work():
    keys = {"alpha": "auto", "precision": 0.003, "rho": [0.3, 0.4]}
    table = toy_table(**keys, max_runs=601)
    assert table.runs.values.tolist() == [300, 300]
    assert all("stopped at `max_runs`" in reason for reason in table.reason.values)

    short, full = (searched(toy_study(**keys, max_runs=limit).curves[0])[1] for limit in (601, None))
    assert len(short.merge(full, on=["value", "N", "seed"])) == len(short) < len(full)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"handicap": 1e6, "lie": -1e6}, "too few runs succeed"),
        ({"handicap": -5}, "too many runs succeed"),
        ({"faults": 1}, "ended in `error`"),
        ({"faults": 0.15, "N": [1000, 8000], "precision": 1e-3}, "mend the failed runs"),
        ({"spread": 0}, "perfectly separated"),
        ({"N": [100, 200], "precision": 1e-3}, "add a larger `N`"),
        ({"N": 1000}, "finite-size midpoint"),
        ({"smooth": True}, "point by point"),
        ({"max_runs": 1}, "`max_runs`"),
        ({"criterion": {"observable": "mse", "below": 1e-12}}, "`target_mse`"),
    ],
)
def test_it_ends_and_says_why(keys, reason):
    table = toy_table(alpha="auto", **keys)
    assert reason in table.reason.item() and table.runs < 5000


def test_it_keeps_to_given_sizes_and_short_decimals():
    requests = [request for requests in rounds_of(N=[300, 3000], precision=0.005) for request in requests]
    assert {request.size for request in requests} == {300, 3000}
    assert all(request.value == round(request.value, 3) for request in requests)
    assert len({request.value for request in requests}) < 30


@settings(derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.floats(-1e3, 1e3), st.floats(1e-5, 1e2))
def test_snapping_is_near_decimal_and_stable(value, spacing):
    point = snap(value, spacing)
    assert abs(point - value) <= 0.5001 * spacing
    assert point == round(point, -int(np.floor(np.log10(spacing)))) == snap(point, spacing)


def test_it_stops_at_a_step_that_is_one_row_wide():
    table = toy_table(alpha="auto", spread=0, shift=0, handicap=1e-4, N=[100, 1000])
    assert "between `alpha` = 0.5 and 0.501" in table.reason.item() and table.runs < 400
