"""Several transitions, none at all, and keys at the edges of their ranges."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

import ampsweep
from ampsweep import StudyError
from ampsweep.priors.base import Prior
from ampsweep.priors.mixture import MixturePrior
from support.theory import glm, iterate, label


@pytest.fixture
def mixture(monkeypatch):
    """Makes `prior: scales` the mixture of the given parts, for one test."""
    monkeypatch.setattr(Prior, "_members", Prior.members())

    def define(*parts):
        @dataclass(frozen=True)
        class Scales(MixturePrior, name="scales"):
            def parts(self):
                return list(parts)

        return {"prior": "scales"}

    return define


@pytest.mark.parametrize("algorithm", ["gamp", "vamp"])
def test_the_thresholds_belong_to_the_largest_jump_and_the_others_are_listed(mixture, algorithm):
    keys = mixture((0.2, 0, 1), (0.8, 0, 1e-6)) | {"algorithm": algorithm}
    theory = ampsweep.predict(**keys, alpha=[0.25, 0.3, 0.5, 1.1], noise=[0, 1e-14])
    np.testing.assert_allclose(theory.alpha_amp, 0.35542, rtol=2e-5)
    np.testing.assert_allclose(theory.alpha_it, 0.28172, rtol=2e-5)
    assert (
        theory.phase.transpose("noise", ...).values.tolist() == [["impossible", "hard", "easy", "easy"]] * 2
    )
    for other in (theory.alpha_amp_other, theory.alpha_it_other):
        np.testing.assert_array_equal(other, [[1], [np.nan]])


def test_each_scale_of_the_signal_has_a_jump_of_its_own(mixture):
    model = glm(**mixture((0.1, 0, 1), (0.2, 0, 1e-5), (0.3, 0, 1e-10), (0.4, 0, 0)))
    lines = model.boundaries()
    amp, it = ([lines[name], *lines[f"{name}_other"]] for name in ("alpha_amp", "alpha_it"))
    assert len(amp) == len(it) == 3
    assert it[2] == pytest.approx(0.6)
    for name, thresholds in (("mse", amp), ("mmse", it)):
        for alpha in thresholds:
            below, above = (replace(model, alpha=alpha * f).predict()[name] for f in (0.9999, 1.0001))
            assert above < below / 10
    assert iterate(*model.truth, 1.01 * amp[0]) < 1e-3 * iterate(*model.truth, 0.99 * amp[0])


def test_the_optimum_may_jump_twice_where_amp_jumps_once(mixture):
    lines = glm(**mixture((0.2, 0, 1), (0.07, 0, 1e-12), (0.73, 0, 0))).boundaries()
    assert "alpha_amp_other" not in lines
    assert lines["alpha_it"] < lines["alpha_it_other"].item() == pytest.approx(0.27)


def test_a_sweep_over_two_transitions_measures_the_larger(mixture):
    """Runs recover the signal only above α = 1, so recovery would be the wrong sign of success."""
    keys = mixture((0.2, 0, 1), (0.8, 0, 1e-6))
    alphas = [0.3, 0.33, 0.36, 0.39, 0.43, 1.5]
    runs = ampsweep.simulate(**keys, alpha=alphas, N=[128, 256, 512], seeds=16, precision=0.05)
    found = ampsweep.fit_thresholds(runs)
    assert found.threshold_theory.item() == pytest.approx(0.35542, rel=2e-5)
    assert found.verdict.item() == "agrees"


def test_a_curve_without_a_jump_is_smooth():
    theory = ampsweep.predict(rho=0.2, alpha=0.3, noise=[0, 5e-4, 1e-3, 1])
    assert theory.phase.values.tolist() == ["hard", "impossible", "smooth", "smooth"]
    assert "alpha_amp_other" not in theory


@pytest.mark.parametrize(
    "keys",
    [
        {"rho": 0.2},
        {"prior": "gaussian", "channel": "abs"},
        {"prior": "rademacher", "channel": "sign"},
        {"rho": 0.2, "channel": "door"},
        {"rho": 0.2, "ensemble": "haar"},
    ],
    ids=label,
)
def test_more_noise_never_makes_it_easy(keys):
    alphas = np.array([0.1, 0.3, 0.4, 0.8, 1.2, 1.45, 3])
    theory = ampsweep.predict(**keys, alpha=alphas, noise=[0, 1e-6, 1e-3, 0.03, 1])
    easy = theory.phase == "easy"
    assert easy.any()
    assert (easy.astype(int).diff("noise") <= 0).all()
    assert (easy == (theory.alpha > theory.alpha_amp)).all()


@pytest.mark.parametrize(
    "keys", [{"algorithm": "vamp"}, {"algorithm": "lasso_amp"}, {"student_rho": 0.3}], ids=label
)
def test_the_phase_is_the_same_for_every_algorithm_and_student(keys):
    points = [(0.15, 0), (0.3, 0), (0.45, 0), (0.45, 0.1)]
    phases = [glm(rho=0.2, alpha=alpha, noise=noise, **keys).predict()["phase"] for alpha, noise in points]
    assert phases == ["impossible", "hard", "easy", "smooth"]


@pytest.mark.parametrize("algorithm", ["gamp", "vamp"])
@pytest.mark.parametrize("prior", ["gauss_bernoulli", "bernoulli"])
@pytest.mark.parametrize("rho", [1e-2, 1e-4])
def test_nothing_is_learnt_through_a_door_that_z_never_leaves(rho, prior, algorithm):
    keys = {"prior": prior, "rho": rho, "channel": "door", "door_width": 1, "algorithm": algorithm}
    theory = ampsweep.predict(**keys, alpha=2, traces=True)
    assert theory.mse == theory.mmse == pytest.approx(glm(**keys).prior.variance)
    assert theory.phase == "impossible"
    assert math.isnan(theory.alpha_amp)


@pytest.mark.parametrize(
    ("keys", "factor"),
    [
        ({"channel": "abs", "noise": 1e-40}, 0.2 / 1.3),
        ({"channel": "relu", "noise": 1e-40}, 0.2 / 0.55),
        ({"channel": "abs", "output_noise": 1e-24}, 0.2 / 1.3),
    ],
    ids=label,
)
def test_under_a_tiny_noise_the_error_is_that_of_least_squares_on_the_support(keys, factor):
    """It is noise·ρ/(cα − ρ), where a share c of the outputs gives z."""
    noise = keys.get("noise") or keys["output_noise"]
    assert glm(rho=0.2, alpha=1.5, **keys).predict()["mse"] / noise == pytest.approx(factor, rel=1e-5)


def test_rounding_gives_soft_thresholding_no_jump():
    models = [glm(rho=0.2, alpha=1.5, algorithm="lasso_amp", noise=noise) for noise in (1e-12, 1e-40)]
    assert models[1].transition().kind == "none"
    assert models[1].predict()["mse"] / 1e-40 == pytest.approx(models[0].predict()["mse"] / 1e-12, rel=1e-5)


def test_a_very_sparse_signal_needs_as_many_labels_as_it_has_bits():
    model = glm(prior="sparse_rademacher", rho=1e-10, channel="door")
    assert model.boundaries()["alpha_it"] / model.prior.entropy == pytest.approx(1 / math.log(2), rel=1e-3)


@pytest.mark.parametrize(
    "keys",
    [
        {"channel": "door", "door_width": 1e-20},
        {"channel": "door", "door_width": 1e200},
        {"channel": "logistic", "gain": 1e-200},
        {"channel": "logistic", "gain": 1e50},
        {"channel": "relu", "output_noise": 1e-40},
    ],
    ids=label,
)
def test_a_value_that_double_precision_cannot_resolve_is_refused(keys):
    with pytest.raises(StudyError, match=f"`{list(keys)[1]}` is"):
        ampsweep.predict(rho=0.2, alpha=1, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rho": 1e-20, "channel": "door"}, "`rho` cannot be"),
        ({"rho": 0.3, "student_rho": 1e-20}, "`student_rho` cannot be"),
        ({"rho": 0.3, "ensemble": "haar", "alpha": 1e-300}, "`alpha` cannot be"),
        ({"prior": "bernoulli", "rho": 1 - 1e-15, "channel": "sign"}, "too nearly constant"),
    ],
)
def test_a_share_or_ratio_that_is_too_small_is_refused(keys, message):
    with pytest.raises(StudyError, match=message):
        ampsweep.predict(**keys)


def test_vamp_learns_next_to_nothing_at_the_smallest_alpha():
    theory = glm(rho=0.3, ensemble="haar", alpha=1e-12).predict()
    assert theory["mse"] == pytest.approx(0.3, rel=1e-9)


def test_the_thresholds_of_the_door_do_not_depend_on_the_scale_of_the_prior(mixture):
    usual, tiny = (
        glm(**mixture((0.7, 0, 0), (0.3, 0, variance)), channel="door").boundaries()
        for variance in (1, 1e-24)
    )
    for name in ("alpha_amp", "alpha_it"):
        assert tiny[name] == pytest.approx(usual[name], rel=1e-8)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # Least squares has the error noise·tr (FᵀF)⁻¹/N.
        ({}, 0.25),
        ({"student_noise": 1e-20}, 0.25),
        ({"ensemble": "haar"}, 0.125),
        ({"prior": "gauss_bernoulli", "rho": 0.3}, 0.25),
        # Binary weights are rounded from it, and are wrong beyond two standard deviations.
        ({"prior": "rademacher"}, 2 * math.erfc(math.sqrt(2))),
        # With too few rows it misses the null space of F.
        ({"alpha": 0.5}, 0.5 + 0.25),
        ({"prior": "gauss_bernoulli", "rho": 0.3, "student_rho": 0.5, "noise": 0}, 0),
    ],
    ids=label,
)
def test_vamp_that_believes_in_no_noise_is_least_squares(keys, expected):
    study = {"prior": "gaussian", "noise": 0.25, "student_noise": 0, "alpha": 2, "algorithm": "vamp"}
    assert glm(**study | keys).predict()["mse"] == pytest.approx(expected, rel=1e-6)
