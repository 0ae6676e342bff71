"""The shared steps with each form of variance, and the symmetries that align an estimate."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampsweep.channels.linear import Linear
from ampsweep.message_passing import gamp
from ampsweep.message_passing.products import BlockStep, LinearStep, VectorStep
from ampsweep.message_passing.scalar import ChannelOutput, PriorDenoiser
from ampsweep.message_passing.symmetry import OrderSymmetry, PhaseSymmetry, SignSymmetry, Symmetry
from ampsweep.operators.dense import Dense
from ampsweep.priors.gauss_bernoulli import GaussBernoulli
from support.runs import assert_mean


def trajectory(setup, start, steps):
    states = [gamp.init(setup, start)]
    for _ in range(steps):
        states.append(gamp.step(setup, states[-1]))
    return states[1:]


def normal(rng, shape, complex_):
    real = rng.standard_normal(shape)
    return (real + 1j * rng.standard_normal(shape)) / math.sqrt(2) if complex_ else real


def test_the_step_is_the_textbooks():
    rng, prior, noise, (m, n) = np.random.default_rng(0), GaussBernoulli(rho=0.2), 0.01, (60, 100)
    F = rng.standard_normal((m, n)) / math.sqrt(n)
    y = F @ prior.sample(rng, n) + math.sqrt(noise) * rng.standard_normal(m)
    denoiser = PriorDenoiser(prior, (n,))
    setup = gamp.Setup(
        denoiser, LinearStep(Dense(F)), ChannelOutput(Linear(noise=noise), y), gamp.Safeguards()
    )
    x, V, g = np.zeros(n), prior.variance, np.zeros(m)
    for state in trajectory(setup, denoiser.start(rng), 8):
        g = (y - (F @ x - V * g)) / (V + noise)
        Sigma = (V + noise) * n / m
        x, V = prior.denoise(x + Sigma * F.T @ g, Sigma)
        np.testing.assert_allclose(state.mean, x, atol=1e-10)


def test_a_variance_in_each_block_follows_the_coupled_state_evolution():
    prior, noise, (rows, columns), steps = GaussBernoulli(rho=0.2), 1e-3, (250, 600), 5
    profile = 2.0 * np.array([[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]])
    alpha, errors = 4 * rows / (3 * columns), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        deviations = np.sqrt(np.kron(profile, np.ones((rows, columns))) / (3 * columns))
        F, x = deviations * rng.standard_normal(deviations.shape), prior.sample(rng, 3 * columns)
        y = (F @ x + math.sqrt(noise) * rng.standard_normal(len(F))).reshape(4, rows)
        denoiser = PriorDenoiser(prior, (3, columns))
        output = ChannelOutput(Linear(noise=noise), y)
        setup = gamp.Setup(denoiser, BlockStep(Dense(F), profile), output, gamp.Safeguards())
        states = trajectory(setup, denoiser.start(rng), steps)
        errors.append([np.mean((state.mean - x.reshape(3, -1)) ** 2, axis=1) for state in states])
    expected = [np.full(3, prior.variance)]
    for _ in range(steps):
        expected.append(prior.mmse(alpha / 4 * profile.T @ (1 / (noise + profile @ expected[-1] / 3))))
    assert_mean(errors, expected[1:])
    # The ends of the chain lead.
    assert np.mean(errors, axis=0)[-1, 0] < 0.8 * np.mean(errors, axis=0)[-1, 1]


@pytest.mark.parametrize("complex_", [False, True])
def test_correlated_vectors_reach_their_exact_posterior_mean(complex_):
    """K signals with a Gaussian prior of K × K covariance, on one real or complex matrix."""
    rng, (m, n), noise, covariance = (
        np.random.default_rng(1),
        (90, 120),
        0.1,
        np.array([[1.0, 0.6], [0.6, 2.0]]),
    )
    F, y = normal(rng, (m, n), complex_) / math.sqrt(n), normal(rng, (2, m), complex_)

    class Denoiser:
        def denoise(self, R, Sigma, carry):
            gain = covariance @ np.linalg.inv(covariance + Sigma)
            return gain @ R, gain @ Sigma, None

    class Output:
        def score(self, omega, V):
            precision = np.linalg.inv(V + noise * np.eye(2))
            return precision @ (y - omega), -precision

    setup = gamp.Setup(Denoiser(), VectorStep(Dense(F)), Output(), gamp.Safeguards())
    found = trajectory(setup, (np.zeros((2, n), y.dtype), covariance, None), 200)[-1].mean
    hessian = np.kron(np.eye(2), F.conj().T @ F) / noise + np.kron(np.linalg.inv(covariance), np.eye(n))
    np.testing.assert_allclose(
        found.ravel(), np.linalg.solve(hessian, (y @ F.conj()).ravel() / noise), atol=1e-8
    )


@given(st.integers(0, 2**32), st.floats(0, math.tau), st.permutations(range(4)))
def test_a_symmetry_removes_its_own_transformation_from_the_error(seed, angle, order):
    rng = np.random.default_rng(seed)
    for symmetry, shape, transform in [
        (SignSymmetry(), (200,), np.negative),
        (PhaseSymmetry(), (200,), lambda x: x * np.exp(1j * angle)),
        (OrderSymmetry(), (4, 200), lambda x: x[list(order)]),
    ]:
        truth, miss = (normal(rng, shape, type(symmetry) is PhaseSymmetry) for _ in range(2))
        estimate = truth + 0.1 * miss
        error = symmetry.error(transform(estimate), truth)
        assert error == pytest.approx(symmetry.error(estimate, truth))
        assert error == pytest.approx(np.mean(abs(symmetry.align(transform(estimate), truth) - truth) ** 2))
        assert 0 < error <= Symmetry().error(estimate, truth) * (1 + 1e-12)
