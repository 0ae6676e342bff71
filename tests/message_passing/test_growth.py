import math
from dataclasses import replace

import numpy as np
import pytest

import ampsweep
from ampsweep.core.errors import StudyError
from ampsweep.core.identity import streams
from ampsweep.message_passing.growth import growth, perturbation
from ampsweep.models.evolution import iterates
from ampsweep.models.ising.model import Ising
from ampsweep.schema.resolve import resolve

SK = {"model": "ising", "h": 1.0}
PAIR = {"model": "committee", "K": 2}
SIGNLESS = {"channel": "abs", "rho": 0.3}
DOOR = {"channel": "door", "prior": "rademacher"}
STACK = {
    "model": "multilayer",
    "prior": "gaussian",
    "channel": "door",
    "layer1_ratio": 2,
    "layer1_channel": "sign",
}


def model(**keys):
    return resolve(keys, theory_only=True).model({})


def outcomes(point, count):
    return [point.run(generators) for generators in streams(point, 0, range(count))]


@pytest.mark.parametrize("steps", [1, 3])
def test_growth_is_that_of_the_jacobian_along_the_course(steps):
    def step(x):
        return 1.5 * np.sin(x)

    start, noise = np.linspace(-2, 2, 50), perturbation(np.random.default_rng(0), (50,))
    course = [start, *(x for x, _ in zip(iterates(step, start), range(steps), strict=False))]
    tangent = noise * np.prod([1.5 * np.cos(x) for x in course[:-1]], axis=0)
    expected = (tangent @ tangent / (noise @ noise)) ** (1 / steps)
    assert growth(step, start + noise, lambda x: x, steps, course) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        (SK, "beta_at"),
        (SK | {"ensemble": "wishart", "load": 0.5}, "beta_at"),
        (PAIR, "alpha_specialisation"),
        (PAIR | {"prior": "rademacher"}, "alpha_specialisation"),
        (SIGNLESS, "alpha_instability"),
        (DOOR, "alpha_instability"),
        (STACK, "alpha_instability"),
        (SIGNLESS | {"ensemble": "haar"}, "alpha_instability"),
        (SIGNLESS | {"ensemble": "conditioned", "kappa": 2}, "alpha_instability"),
    ],
)
def test_growth_is_one_on_the_line_in_theory_and_in_probes(keys, line):
    point = model(**keys, N=8192, probe=True)
    point = replace(point, **{point.control: float(point.boundaries()[line])})
    assert point.predict()["growth"] == pytest.approx(1, abs=1e-4)
    found = outcomes(point, 30)
    assert {outcome.status for outcome in found} == {"probed"}
    logs = np.log([outcome.values["growth"] for outcome in found])
    error = logs.std(ddof=1) / math.sqrt(len(logs))
    assert abs(logs.mean()) < 4 * error + 1 / math.sqrt(point.N) < 0.2


@pytest.mark.parametrize(
    "keys",
    [
        SK | {"beta": 1.0},
        SK | {"beta": 1.0, "target_step": 1e-10},
        SK | {"beta": 2.6, "max_iterations": 1},
        PAIR | {"alpha": 1.0},
        PAIR | {"alpha": 3.0, "prior": "rademacher"},
        DOOR | {"alpha": 2.0},
        SIGNLESS | {"alpha": 2.5, "ensemble": "haar"},
    ],
)
def test_whole_runs_measure_the_predicted_growth_however_they_end(keys):
    point = model(**keys, N=2000)
    logs = np.log([outcome.values["growth"] / point.predict()["growth"] for outcome in outcomes(point, 12)])
    assert abs(logs.mean()) < 4 * logs.std(ddof=1) / math.sqrt(len(logs)) + 1 / math.sqrt(point.N) < 0.6


@pytest.mark.parametrize(
    "keys", [SK | {"beta": 1.2}, PAIR | {"alpha": 3.0}, DOOR | {"alpha": 2.0}, STACK | {"alpha": 0.3}]
)
def test_the_probe_moves_no_other_number(keys, monkeypatch):
    point = model(**keys, N=1500, traces=True)
    (probed,) = outcomes(point, 1)
    monkeypatch.setattr(type(point), "has_growth", False)
    (plain,) = outcomes(point, 1)
    assert probed.values.keys() - plain.values.keys() == {"growth"}
    np.testing.assert_equal({name: probed.values[name] for name in plain.values}, dict(plain.values))


@pytest.mark.parametrize(
    "keys",
    [
        SK | {"beta": 1.0, "algorithm": "fixed"},
        PAIR | {"alpha": 1.0, "K": 1},
        {"rho": 0.3, "alpha": 0.5},
        STACK | {"alpha": 0.3, "algorithm": "vamp"},
        SIGNLESS | {"alpha": 1.0, "student_rho": 0.5},
        SIGNLESS | {"alpha": 1.0, "ensemble": "haar", "algorithm": "gamp"},
    ],
)
def test_there_is_no_growth_where_it_would_not_mark_the_transition(keys):
    point = model(**keys, N=64)
    assert "growth" not in {**outcomes(point, 1)[0].values, **point.predict()}
    with pytest.raises(StudyError, match="no `growth` to measure"):
        ampsweep.simulate(**keys, N=64, seeds=1, probe=True)


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        (SK | {"beta": "auto"}, 1.9113),
        (PAIR | {"alpha": "auto"}, 2.0524),
        (DOOR | {"alpha": "auto", "criterion": {"observable": "growth", "above": 1}}, 1.3605),
    ],
)
def test_a_search_finds_the_line_with_probes_alone(keys, line):
    runs = ampsweep.simulate(**keys, N=[1024, 4096], precision=0.08)
    assert set(np.unique(runs.status)) <= {"probed", "not_run"}
    table = ampsweep.fit_thresholds(runs)
    assert table.threshold_theory == pytest.approx(line, abs=1e-4)
    assert table.verdict == "agrees"


def test_moving_the_predicted_line_leaves_the_measured_one_where_it_is(monkeypatch):
    runs = ampsweep.simulate(**SK, beta=[1.6, 1.75, 1.9, 2.05, 2.2], N=[1024, 4096], seeds=40, probe=True)
    honest = ampsweep.fit_thresholds(runs)
    monkeypatch.setattr(Ising, "boundaries", lambda self: {"beta_at": 1.6})
    moved = ampsweep.fit_thresholds(runs)
    assert honest.threshold_low < 1.9113 < honest.threshold_high
    assert (moved.threshold, moved.threshold_theory, moved.verdict) == (honest.threshold, 1.6, "disagrees")
