"""The stop rule, on scripted runs and on real ones."""

import math

import pytest
from scipy import stats

from ampsweep import simulate
from ampsweep.message_passing.loop import iterate
from ampsweep.message_passing.stopping import StopRule, StopTest
from support.runs import LEVEL


def scripted(script, rule=StopRule(1000), error=None, target=0.0):  # noqa: B008
    """The state is t. `script(t)` gives the claimed error, the squared step and any departure."""
    test = StopTest(rule, 1.0)

    def stop(t):
        variance, change, *departure = script(t)
        return test.status(change, variance, *departure)

    return iterate(lambda t: t + 1, 0, stop, rule.budget, error, target)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (lambda t: (0.1 + 0.8**t, 0.8**t), "converged"),
        (lambda t: (0.1 + 0.99**t / 100, 1e-5 * 0.99**t), "stalled"),
        (lambda t: (0.1 + 0.02 * math.sin(t), 0.01), "stalled"),
        (lambda t: (1 / t, 1 / t**3 + 1e-5 / t), "max_iterations"),
        (lambda t: (1.0, 2.0**t), "diverged"),
        (lambda t: (math.nan if t == 5 else 1.0, 1.0), "diverged"),
        # The slow way out of a symmetric point.
        (lambda t: (1.0, 1e-20 * 1.002**t, 1e-16 * 1.002**t), "max_iterations"),
    ],
)
def test_verdicts(script, status):
    run = scripted(script, StopRule(1000, floor=1e-16))
    assert run.status == status
    assert math.isfinite(script(run.state)[0])


def test_the_teacher_only_stops_a_run_at_the_target():
    def script(t):
        return 0.1, 1e-6

    blind = scripted(script)
    assert scripted(script, error=lambda t: 1 / t).iterations == blind.iterations
    run = scripted(script, error=lambda t: 1 / t, target=0.11)
    assert (run.status, run.iterations, len(run.errors)) == ("recovered", 10, 10)
    assert scripted(script, StopRule(1000, max_iterations=70, early=False)).iterations == 70


@pytest.mark.parametrize("gap", [1e-3, 1e-4, 1e-5])
def test_a_slow_passage_of_a_spinodal_is_not_given_up(gap):
    """The normal form of state evolution, at the distance from the threshold that this size resolves."""
    errors = [0.3]
    while errors[-1] > 1e-8:
        errors.append(errors[-1] * max(1 - gap - 0.1 * math.log(errors[-1] / 0.05) ** 2, 0.6))
    rule = StopRule(round(gap**-1.5))
    run = scripted(lambda t: (errors[t], errors[t - 1] - errors[t]), rule, errors.__getitem__, 1e-8)
    assert (run.status, run.iterations) == ("recovered", len(errors) - 1)


@pytest.mark.parametrize(
    "keys", [{"rho": 0.3, "alpha": 0.5}, {"prior": "rademacher", "channel": "sign", "alpha": 1.55}], ids=str
)
def test_early_verdicts_are_seldom_wrong(keys):
    runs = simulate(
        ensemble="rademacher", N=500, seeds=100, max_iterations=600, early_stop=[True, False], **keys
    )
    early, patient = runs.sel(early_stop=True), runs.sel(early_stop=False)
    stalled = early.status == "stalled"
    assert stalled.sum() > 20
    assert (early.status == patient.status)[~stalled].all()
    assert (stalled & (patient.status == "recovered")).sum() <= stats.binom.isf(LEVEL, 100, 0.02)
    assert early.iterations[stalled].sum() < 0.4 * patient.iterations[stalled].sum()
