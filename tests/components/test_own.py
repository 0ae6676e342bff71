from dataclasses import dataclass

import numpy as np
import pytest

from ampsweep.channels import averages
from ampsweep.channels.abs import Abs
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.door import Door
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.channels.logistic import Logistic
from ampsweep.channels.sign import Sign
from ampsweep.core.errors import StudyError
from ampsweep.priors.base import Prior
from ampsweep.priors.gauss_bernoulli import GaussBernoulli
from ampsweep.priors.mixture import MixturePrior
from ampsweep.priors.rademacher import Rademacher
from ampsweep.priors.sparse_exponential import SparseExponential
from ampsweep.testing import check_channel, check_prior
from support import own_components as own
from support.components import instances
from support.theory import fisher_slope


@pytest.mark.parametrize(
    ("ours", "built_in"),
    [(own.SparseNormal(), GaussBernoulli(rho=0.3)), (own.SparsePositive(), SparseExponential(rho=0.3))],
    ids=repr,
)
def test_a_density_gives_the_built_in_prior(ours, built_in):
    for name in ("mean", "second_moment", "symmetric", "continuous_weight", "sparsity"):
        assert getattr(ours, name) == pytest.approx(getattr(built_in, name), abs=1e-10)
    m_hat = np.array([0, 1e-8, 1, 30, 1e4, 1e14, 1e30])
    np.testing.assert_allclose(ours.overlap_and_mmse(m_hat), built_in.overlap_and_mmse(m_hat), rtol=1e-7)
    assert ours.information(30) == pytest.approx(built_in.information(30), rel=1e-8)
    R, sigma = np.array([-30, -0.1, 0, 1e-6, 2, 30]), np.array([[1e-12], [0.1], [1e4]])
    np.testing.assert_allclose(ours.posterior(R, sigma), built_in.posterior(R, sigma), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    "prior",
    [own.SparseLaplace(), own.Uniform(), own.StudentT(), *instances(Prior, quadrature=True)],
    ids=repr,
)
def test_new_priors_pass_the_public_checks(prior):
    check_prior(prior, samples=3000)


@pytest.mark.parametrize(
    ("ours", "built_in"),
    [(own.OwnLogistic(), Logistic(gain=3)), (own.OwnDoor(), Door(door_width=0.7))],
    ids=repr,
)
def test_label_probabilities_give_the_built_in_channel(ours, built_in):
    for name in ("even", "noiseless", "divergence", "exact_share"):
        assert getattr(ours, name) == getattr(built_in, name)
    V = np.array([0.7, 0.05, 1e-13])
    np.testing.assert_allclose(
        averages.fisher(ours, 1 - V, V), averages.fisher(built_in, 1 - V, V), rtol=1e-5
    )
    np.testing.assert_allclose(
        averages.free_entropy(ours, 1 - V, V), averages.free_entropy(built_in, 1 - V, V), atol=1e-5
    )
    assert gen_error(ours, FieldLaw(0.6, 0.4)) == pytest.approx(
        gen_error(built_in, FieldLaw(0.6, 0.4)), rel=1e-8
    )
    check_channel(ours, samples=2000)


def test_a_density_gives_the_built_in_channel():
    ours, built_in = own.OwnAbs().bound(1.0), Abs(output_noise=0.05)
    assert ours.even
    y, omega = np.array([[-0.3], [0.1], [3]]), np.array([-2, 0, 0.4, 20])
    for V in (1e-10, 0.1, 100):
        np.testing.assert_allclose(ours.evaluate(y, omega, V), built_in.evaluate(y, omega, V), 1e-3, 1e-4)
    assert averages.fisher(ours, 0.4, 0.6) == pytest.approx(averages.fisher(built_in, 0.4, 0.6), rel=1e-4)
    assert averages.free_entropy(ours, 0.4, 0.6) == pytest.approx(
        averages.free_entropy(built_in, 0.4, 0.6), abs=1e-4
    )
    assert fisher_slope(ours, 1.0) == pytest.approx(fisher_slope(built_in, 1.0), rel=1e-4)
    assert gen_mse(ours, FieldLaw(0.4, 0.6)) == pytest.approx(gen_mse(built_in, FieldLaw(0.4, 0.6)), rel=1e-4)


@pytest.mark.parametrize("channel", [own.LaplaceNoise(), *instances(Channel, quadrature=True)], ids=repr)
def test_new_channels_pass_the_public_checks(channel):
    check_channel(channel, samples=2000)


@pytest.mark.parametrize(
    ("log_density", "message"),
    [
        (lambda x: -abs(x), "integrates to 2"),
        (lambda x: -np.log(np.pi * (1 + x * x)), "tails too heavy"),
        (lambda x: np.log(x) - x, "is nan at x"),
        (lambda x: np.full(x.shape, -np.inf), "is zero wherever"),
    ],
)
def test_a_density_that_is_no_law_is_refused(log_density, message):
    prior = type("Bad", (own.Uniform,), {"log_density": staticmethod(log_density)})()
    with pytest.raises(StudyError, match=message):
        prior.mmse(1.0)


def flat(_, *arrays):
    return np.zeros(np.broadcast(*arrays).size)


@pytest.mark.parametrize(
    ("base", "method", "body", "message"),
    [
        (own.Uniform, "log_density", lambda _, x: 0.0, "returned the shape"),
        (own.Uniform, "log_density", lambda _, x: None, "returned the shape"),
        (own.Uniform, "log_density", lambda _, x: own.log_normal(x).ravel(), "returned the shape"),
        (own.Uniform, "log_density", lambda _, x: x * np.nan, "is nan at x"),
        (own.Uniform, "atoms", {np.nan: 0.5}, "must be a dict"),
        (own.Uniform, "atoms", [0.0, 0.5], "must be a dict"),
        (MixturePrior, "parts", lambda _: [1, 0, 1], "must be a list"),
        (MixturePrior, "parts", lambda _: [(0.5, 0), (0.5, 1)], "must be a list"),
        (MixturePrior, "parts", lambda _: [(0.5, 0, 1), (0.5, 1)], "must be a list"),
        (MixturePrior, "parts", lambda _: [(1, np.nan, 1)], "must be a list"),
        (MixturePrior, "parts", lambda _: [(1, 2, 0)], "x must vary"),
        (MixturePrior, "parts", lambda _: None, "must be a list"),
        (own.OwnLogistic, "labels", (0.0, np.nan), "must be a tuple"),
        (own.OwnLogistic, "log_likelihood", flat, "returned the shape"),
        (own.OwnLogistic, "log_likelihood", lambda _, y, z: np.log(y * z), "is nan at y = "),
        (own.LaplaceNoise, "log_likelihood", flat, "returned the shape"),
        (own.LaplaceNoise, "log_likelihood", lambda _, y, z: np.log(y * z), "is nan at y = "),
        (own.LaplaceNoise, "draw", lambda _, rng, z: rng.normal(), "returned the shape"),
        (own.LaplaceNoise, "draw", lambda _, rng, z: np.sqrt(z), "is nan at z = -"),
    ],
)
def test_nan_or_a_wrong_shape_is_traced_to_its_class_and_method(base, method, body, message):
    bad = type("Mine", (base,), {method: body})()
    with pytest.raises(StudyError, match=f"`Mine.{method}` .*{message}"):
        bad.bound(1.0) if isinstance(bad, Channel) else bad.second_moment + bad.mmse(1.0)


def test_a_likelihood_that_is_no_law_is_refused():
    class Short(own.OwnLogistic):
        def log_likelihood(self, y, z):
            return super().log_likelihood(y, z) - np.log(2)

    class Long(own.LaplaceNoise):
        def log_likelihood(self, y, z):
            return super().log_likelihood(y, z) + np.log(2)

    with pytest.raises(StudyError, match=r"adds up to 0\.5"):
        Short().bound(1.0)
    with pytest.raises(StudyError, match="adds up to 2"):
        Long().bound(1.0)


def test_the_checks_catch_mistakes():
    @dataclass(frozen=True)
    class Biased(Rademacher):
        def sample(self, rng, size):
            return np.where(rng.random(size) < 0.55, 1.0, -1.0)

    @dataclass(frozen=True)
    class Overconfident(Rademacher):
        def posterior(self, R, sigma):
            found = super().posterior(R, sigma)
            return found._replace(variance=0.99 * found.variance)

    @dataclass(frozen=True)
    class Noisier(Sign):
        def sample(self, rng, z):
            return Sign(flip=0.05).sample(rng, z)

    with pytest.raises(AssertionError, match="mean of `sample`"):
        check_prior(Biased())
    with pytest.raises(AssertionError, match="variance"):
        check_prior(Overconfident())
    with pytest.raises(AssertionError, match="Nishimori"):
        check_channel(Noisier())
