import math
from itertools import islice

import numpy as np
import pytest
from scipy.stats import ks_2samp

import ampsweep
from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError
from ampsweep.core.study import Root
from ampsweep.ensembles.gaussian import Gaussian
from ampsweep.message_passing import gamp
from ampsweep.models.committee import amp
from ampsweep.models.committee.teacher import Teacher
from ampsweep.models.committee.theory.curve import CommitteeCurve
from ampsweep.models.committee.theory.modes import Modes
from ampsweep.models.committee.vote import Vote
from ampsweep.operators.dense import Dense
from ampsweep.priors.rademacher import Rademacher


def simulate(**keys):
    return ampsweep.simulate(model="committee", **keys)


def assert_mean(samples, expected, bias=0.0):
    samples = np.asarray(samples)
    error = samples.std(0, ddof=1) / math.sqrt(len(samples))
    assert np.all(abs(samples.mean(0) - expected) <= 4.5 * error + bias)


def learned(K, alpha, N, steps):
    rng = np.random.default_rng(K)
    matrix = Dense(rng.standard_normal((round(alpha * N), N)) / math.sqrt(N))
    teacher = Teacher(rng.standard_normal((K, N)), rng)
    setup = amp.setup(False, matrix, teacher.measure(matrix), rng)
    state = amp.init(setup, K, N)
    for _ in range(steps):
        state = gamp.step(setup, state)
    return teacher, state


@pytest.mark.parametrize(
    ("prior", "K", "alpha", "N", "seeds"),
    [
        ("gaussian", 1, 2, 1000, 30),
        ("rademacher", 1, 1, 1000, 30),
        ("gaussian", 2, 1.2, 1000, 30),
        ("gaussian", 2, 4, 800, 30),
        ("rademacher", 2, 1.1, 1000, 30),
        ("gaussian", 3, 30, 200, 5),
        ("rademacher", 4, 5, 300, 6),
        ("gaussian", 7, 8, 200, 5),
    ],
)
def test_runs_end_where_state_evolution_does(prior, K, alpha, N, seeds):
    keys = {"prior": prior, "K": K, "alpha": alpha}
    runs, theory = simulate(N=N, seeds=seeds, **keys), ampsweep.predict(model="committee", **keys)
    for name in ("mse", "variance", "overlap", "gen_error", "gen_mse", *["cross_overlap"] * (K > 1)):
        assert_mean(runs[name], theory[name].item(), bias=1 / N)


@pytest.mark.parametrize("K", [1, 2, 3])
def test_the_first_steps_follow_state_evolution(K):
    runs = simulate(prior="rademacher", K=K, alpha=1.3, N=10_000, seeds=8, max_iterations=5, traces=True)
    states = islice(CommitteeCurve(Rademacher(), K).evolution(1.3, Modes(0.0, 0.0)), 5)
    assert_mean(
        runs.mse_trace.transpose("seed", ...), [state.student.variance.trace(K) / K for state in states]
    )


def test_one_unit_has_the_errors_of_the_perceptron():
    keys = {"prior": "rademacher", "alpha": 1.2, "N": 400, "seeds": 40}
    assert ks_2samp(simulate(K=1, **keys).mse, ampsweep.simulate(channel="sign", **keys).mse).pvalue > 1e-3


@pytest.mark.parametrize(
    ("K", "alpha", "N", "ensemble"),
    [
        (1, 2.2, 400, "gaussian"),
        (2, 3, 400, "rademacher"),
        (3, 25, 120, "gaussian"),
        (4, 25, 100, "gaussian"),
    ],
)
def test_binary_weights_are_recovered_up_to_their_order(K, alpha, N, ensemble):
    # Ties of a ±1 matrix need an even N, and make a few labels random.
    runs = simulate(prior="rademacher", K=K, alpha=alpha, N=N + 1, ensemble=ensemble, seeds=4)
    assert (runs.status == "recovered").all()
    assert runs.gen_error.max() < 2e-3
    for overlaps in runs.overlaps.transpose("seed", ...).values:
        np.testing.assert_allclose(np.diag(overlaps), 1, atol=1e-3)


def test_seven_units_specialise():
    runs = simulate(K=7, alpha=200, N=40, seeds=1, max_iterations=35)
    theory = ampsweep.predict(model="committee", K=7, alpha=200)
    assert theory.gen_error < 0.02
    assert runs.gen_error < 0.04
    assert runs.specialisation > 0.8


def test_samplers_agree_in_law(matrix_free):
    keys = {"K": 2, "alpha": 4, "N": 150, "seeds": 40, "max_iterations": 25}
    assert ks_2samp(simulate(**keys).mse, simulate(sampler="dense", **keys).mse).pvalue > 1e-3


def test_generalisation_error_is_that_on_new_rows():
    teacher, state = learned(K=2, alpha=4, N=100, steps=40)
    rows = np.random.default_rng(5).standard_normal((100, 20_000)) / 10
    y = np.sign(np.sign(teacher.weights @ rows).sum(0))
    vote = Vote(state.variance)
    chances = np.array([vote.chance(np.full(len(y), label), state.mean @ rows) for label in (-1.0, 0.0, 1.0)])
    scores = [teacher.test(state, Gaussian(), 400) for _ in range(10)]
    for name, seen in (
        ("gen_error", chances.argmax(0) - 1 != y),
        ("gen_mse", (chances[2] - chances[0] - y) ** 2),
    ):
        noise = seen.std() * math.sqrt(1 / 20_000 + 1 / 80_000)
        assert abs(np.mean([score[name] for score in scores]) - seen.mean()) < 4 * noise


def test_scores_ignore_the_order_of_the_units():
    teacher, state = learned(K=3, alpha=40, N=40, steps=30)
    shuffled = Teacher(teacher.weights[[2, 0, 1]], teacher.rng)
    for name in ("mse", "overlap", "cross_overlap"):
        assert shuffled.score(state)[name] == pytest.approx(teacher.score(state)[name])
    assert teacher.error(state) < 0.2


def test_an_even_committee_ties():
    teacher, _ = learned(K=2, alpha=1, N=2000, steps=0)
    y = teacher.measure(Dense(np.random.default_rng(0).standard_normal((1000, 2000))))
    assert set(y) == {-1, 0, 1}
    assert_mean(y == 0, 0.5, bias=1 / math.sqrt(2000))


def test_runs_are_reproducible_and_units_are_padded_across_k():
    first, second = (simulate(K=[1, 2], alpha=1, N=50, seeds=2) for _ in range(2))
    assert first.drop_vars("seconds").equals(second.drop_vars("seconds"))
    assert first.overlaps.sel(seed=0).notnull().sum(["unit", "teacher_unit"]).values.tolist() == [1, 4]


@pytest.mark.parametrize("prior", ["gaussian", "rademacher"])
def test_tiny_problems_end_with_a_status_and_numbers(prior):
    runs = simulate(prior=prior, K=[1, 2, 3], alpha=[1, 20], N=[1, 4], seeds=2, max_iterations=40)
    assert not (runs.status == "error").any()
    assert np.isfinite(runs.mse).all()
    assert np.isfinite(runs.gen_error).all()


def test_specialisation_is_the_default_success_for_gaussian_weights():
    runs = simulate(K=2, alpha=[1.2, 4], N=300, seeds=6)
    assert runs.success.mean("seed").values.tolist() == [0, 1]
    assert ampsweep.fit_thresholds(runs).threshold_theory == pytest.approx(2.0524, abs=1e-4)


@pytest.mark.parametrize("keys", [{"ensemble": "haar"}, {"max_iterations": 50}])
def test_no_threshold_is_predicted_outside_the_theory(keys):
    model = Keys({"model": "committee", "K": 2, "alpha": 1, "N": 64, **keys}).build(Root).model
    assert math.isnan(model.transition().theory)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"K": 2, "prior": "gauss_bernoulli"}, "takes `gaussian` or `rademacher`"),
        ({}, "`K` is missing"),
        ({"K": 0}, "`K` cannot be 0"),
        ({"K": 2.5}, "`K` cannot be 2.5"),
        ({"K": 17, "prior": "rademacher"}, "too large to simulate"),
        ({"K": 2, "channel": "relu"}, "channel"),
        ({"K": 2, "alpha": 0.001}, "no rows"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(StudyError, match=message):
        simulate(**{"alpha": 1, "N": 50} | keys)


def test_a_matrix_file_gives_the_size_and_the_test_rows(tmp_path):

    rng = np.random.default_rng(0)
    np.save(tmp_path / "F.npy", rng.standard_normal((600, 40)))
    keys = {"model": "committee", "K": 2, "ensemble": "file", "matrix": str(tmp_path / "F.npy"), "seeds": 1}
    runs = ampsweep.simulate(**keys, alpha=[5, 15], max_iterations=3)
    assert runs.M.values.ravel().tolist() == [200, 600]
    # The error is a share of the 400 rows that are left, and at α = 15 none is left.
    few, none = runs.gen_error.values.ravel()
    assert 400 * few == pytest.approx(round(400 * few)) and np.isnan(none)
