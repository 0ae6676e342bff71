from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from ampsweep import StudyError
from ampsweep.priors.bernoulli import Bernoulli
from ampsweep.priors.gauss_bernoulli import GaussBernoulli
from ampsweep.priors.gaussian import Gaussian
from ampsweep.priors.mixture import MixturePrior
from ampsweep.priors.rademacher import Rademacher
from ampsweep.priors.sparse_exponential import SparseExponential
from ampsweep.priors.sparse_rademacher import SparseRademacher
from ampsweep.testing import check_prior
from support.components import priors

EXTREMES = [
    kind(rho=rho) for kind in (GaussBernoulli, SparseExponential, SparseRademacher) for rho in (1e-5, 0.99, 1)
]
every_prior = pytest.mark.parametrize("prior", priors(), ids=repr)

# Each prior's definition, apart from its code: the atoms, and the density of the rest.
LAWS = {
    "bernoulli": ({0: 0.7, 1: 0.3}, lambda x: 0.0),
    "gauss_bernoulli": ({0: 0.7}, lambda x: 0.3 * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)),
    "gaussian": ({}, lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi)),
    "rademacher": ({-1: 0.5, 1: 0.5}, lambda x: 0.0),
    "sparse_exponential": ({0: 0.7}, lambda x: 0.3 * np.exp(-x) * (x > 0)),
    "sparse_rademacher": ({-1: 0.15, 0: 0.7, 1: 0.15}, lambda x: 0.0),
}


@pytest.mark.parametrize("prior", priors() + [p for p in EXTREMES if p.rho > 0.5], ids=repr)
def test_public_checks(prior):
    check_prior(prior, samples=100_000, tolerance=1e-5)


@pytest.mark.parametrize("prior", [prior for prior in priors() if prior.name in LAWS], ids=repr)
@pytest.mark.parametrize(("R", "sigma"), [(0.3, 0.02), (-1.5, 0.4), (4.0, 30.0)])
def test_posterior_against_the_definition(prior, R, sigma):
    atoms, density = LAWS[prior.name]

    def moment(k):
        def term(x):
            return x**k * np.exp(-((R - x) ** 2) / (2 * sigma)) / np.sqrt(2 * np.pi * sigma)

        rest = integrate.quad(lambda x: term(x) * density(x), -50, 50, points=[-3, 0, R, 3], epsabs=1e-14)[0]
        return rest + sum(mass * term(atom) for atom, mass in atoms.items())

    z, first, second = map(moment, range(3))
    expected = np.log(z), first / z, second / z - (first / z) ** 2
    np.testing.assert_allclose(prior.posterior(R, sigma), expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("prior", priors() + EXTREMES, ids=repr)
def test_averages_against_a_far_finer_rule(prior):
    for m_hat in np.logspace(-8, 14, 23):
        sigma = 1 / m_hat
        near = np.sqrt(sigma) * np.linspace(-12, 12, 200)
        edges = [np.linspace(-50, 50, 1001), np.linspace(-1, 1, 1001), *(near + x for x in (0, *prior.atoms))]
        edges = np.unique(np.concatenate(edges))
        nodes, weights = np.polynomial.legendre.leggauss(10)
        half = np.diff(edges)[:, None] / 2
        log_z, mean, variance = prior.posterior(edges[:-1, None] + half * (nodes + 1), sigma)
        weight = half * weights * np.exp(log_z)
        expected = (weight * mean**2).sum(), (weight * variance).sum()
        np.testing.assert_allclose(prior.overlap_and_mmse(m_hat), expected, rtol=1e-8, atol=1e-300)
        information = -(weight * (log_z + 0.5 * np.log(2 * np.pi * np.e * sigma))).sum() / weight.sum()
        assert prior.information(m_hat) == pytest.approx(information, rel=1e-8, abs=1e-12)


def test_gaussian_closed_forms():
    m_hat = np.logspace(-8, 30, 39)
    overlap, mmse = Gaussian().overlap_and_mmse(m_hat)
    np.testing.assert_allclose([overlap, mmse], [m_hat / (1 + m_hat), 1 / (1 + m_hat)], rtol=1e-10)
    np.testing.assert_allclose(Gaussian().information(m_hat), np.log1p(m_hat) / 2, rtol=1e-10)
    assert Gaussian().free_entropy(1e-8) == pytest.approx(1e-16 / 4, rel=1e-7, abs=0)


@every_prior
def test_exact_limits(prior):
    np.testing.assert_allclose(prior.mmse([0, np.inf]), [prior.variance, 0], rtol=1e-10)
    assert 1e18 * prior.mmse(1e18) == pytest.approx(prior.continuous_weight, abs=1e-6)
    assert prior.information([0, np.inf]).tolist() == [0, prior.entropy]
    if not prior.continuous_weight:
        assert prior.information(1e4) == pytest.approx(stats.entropy(list(prior.atoms.values())), rel=1e-10)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([GaussBernoulli, SparseExponential, SparseRademacher, Bernoulli]),
    st.floats(1e-6, 0.999),
    st.floats(-8, 14),
)
def test_mmse_falls_and_beats_the_linear_estimate(kind, rho, power):
    prior, m_hat = kind(rho=rho), 10**power
    here, further = prior.mmse([m_hat, 1.5 * m_hat])
    assert 0 <= further <= here * (1 + 1e-9)
    assert here <= (1 + 1e-9) / (1 / prior.variance + m_hat)


def test_the_rule_resolves_a_student_and_given_kinks():
    weight, R, _, _ = Gaussian().rule(0.5, Rademacher(), gain=2.0, claimed=1e-5)
    doubt = weight @ Rademacher().posterior(2 * R, 1e-5).variance
    assert doubt == pytest.approx(1e-5 / np.sqrt(2 * np.pi * 1.5), rel=1e-8, abs=0)
    weight, R, _, _ = Gaussian().rule(0.5, edges=[0.37])
    assert weight @ (R > 0.37) == pytest.approx(special.ndtr(-0.37 / np.sqrt(1.5)), rel=1e-10)


@every_prior
def test_divergence_shows_and_zero_variance_is_allowed(prior):
    assert np.isnan(prior.denoise(np.array([0.1, np.nan]), 0.1)[0][1])
    x = prior.sample(np.random.default_rng(0), 50)
    np.testing.assert_allclose(prior.denoise(x, 0.0)[0], x, atol=1e-14)


@dataclass(frozen=True)
class Levels(MixturePrior):
    name = "levels"
    weight: float = 1 / 64

    def parts(self):
        return [(self.weight, level, 0.0) for level in np.linspace(-1, 1, 64).tolist()]


def test_a_mixture_of_many_parts():
    R, levels = np.linspace(-2, 2, 9), np.linspace(-1, 1, 64)
    weights = np.exp(-((R[:, None] - levels) ** 2) / 0.2)
    np.testing.assert_allclose(Levels().denoise(R, 0.1)[0], weights @ levels / weights.sum(1), atol=1e-12)


def test_weights_must_add_up_to_one():
    with pytest.raises(StudyError, match="add up to 1"):
        Levels(weight=0.02).denoise(np.zeros(1), 1.0)
