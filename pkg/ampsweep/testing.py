"""The checks that the built-in priors, channels and ensembles pass, for your own to pass too.

Each raises `AssertionError` and names the property that fails. They are seeded, and sampled quantities may
be five standard errors off.
"""

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels import averages
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.channels.generalisation import gen_error, gen_mse
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior

_EXTREME_VARIANCES = np.array([1e-14, 1e-8, 1e-3, 1, 1e3, 1e6])[:, None]
_EXTREME_FIELDS = np.array([-1e4, -40, -1, -1e-7, 0, 1e-7, 1, 40, 1e4])
_STENCIL = np.array([-2.0, -1, 1, 2])[:, None]


def check_prior(prior: Prior, samples: int = 20_000, tolerance: float = 1e-4) -> None:
    """Check `sample`, the posterior and the theory against each other."""
    rng = np.random.default_rng(0)
    x, Q = prior.sample(rng, samples), prior.second_moment
    _sampled("the mean of `sample`", x, prior.mean)
    _sampled("the second moment of `sample`", x * x, Q)
    for atom, mass in prior.atoms.items():
        _sampled(f"the share of `sample` at {atom:g}", x == atom, mass, least=mass * (1 - mass))
    _close("the total weight", prior.continuous_weight + sum(prior.atoms.values()), 1, 1e-12)

    fields = np.sqrt(Q) * np.linspace(-3, 3, 13)
    mirrored = np.allclose(prior.posterior(fields, Q).mean, -prior.posterior(-fields, Q).mean)
    _holds("`symmetric` matches the posterior", prior.symmetric == mirrored)
    extreme = prior.posterior(_EXTREME_FIELDS, _EXTREME_VARIANCES)
    _holds("the posterior is finite for extreme R and Σ", np.isfinite(extreme).all())
    _holds("the posterior variance is not negative", (extreme.variance >= 0).all())

    for sigma in Q * np.array([0.03, 0.5, 10]):
        _, mean, variance = prior.posterior(fields, sigma)
        step = 1e-2 * min(np.sqrt(sigma), sigma / np.sqrt(Q))
        shifted = prior.posterior(fields + step * _STENCIL, sigma)
        _close("the mean, against ln Z", mean, fields + sigma * _slope(shifted[0], step), tolerance)
        _close("the variance, against the mean", variance, sigma * _slope(shifted[1], step), tolerance)

        R = x + np.sqrt(sigma) * rng.standard_normal(samples)
        _, mean, variance = prior.posterior(R, sigma)
        fused, average = prior.denoise(R, sigma)
        _close("`denoise`, against `posterior`", fused, mean, tolerance)
        _close("`denoise`'s variance", average / Q, variance.mean() / Q, tolerance)
        overlap, mmse = prior.overlap_and_mmse(1 / sigma)
        # Errors are rare where the signal is discrete, so the sample may not show how much they scatter.
        _sampled("Nishimori: E x·a = E a²", (x - mean) * mean, 0, least=mmse * Q)
        _sampled("Nishimori: the squared error is `mmse`", (x - mean) ** 2, mmse, least=mmse * Q)

        weight, _, mean, variance = prior.rule(sigma)
        _close("the rule's weight", weight.sum(), 1, tolerance)
        _close("Nishimori: E a = E x", weight @ mean / np.sqrt(Q), prior.mean / np.sqrt(Q), tolerance)
        _close("Nishimori: E a² + E v = Q", weight @ (mean**2 + variance) / Q, 1, tolerance)
        slope = _slope(prior.free_entropy((1 + 1e-2 * _STENCIL) / sigma), 1e-2 / sigma)
        _close("m = 2Φ_X'", 2 * slope / Q, overlap / Q, tolerance)
        _check_posterior_by_brute_force(prior, fields, sigma, tolerance)


def _check_posterior_by_brute_force(prior: Prior, R: Array, sigma: float, tolerance: float) -> None:
    # Noise adds in two halves. After the first the law is smooth, so a uniform grid integrates it.
    deviation = np.sqrt(sigma / 2)
    reach = abs(R).max() + 12 * deviation
    grid = np.arange(-reach, reach, min(deviation, sigma / np.sqrt(prior.second_moment)) / 4)
    log_density, mean, variance = prior.posterior(grid, sigma / 2)
    weight = np.exp(log_density) * _normal(R[:, None] - grid, sigma / 2) * (grid[1] - grid[0])
    direct = prior.posterior(R, sigma)
    expected = np.exp(direct[0]) * [np.ones(R.size), direct.mean, direct.mean**2 + direct.variance]
    found = [np.ones(grid.size), mean, mean**2 + variance] @ weight.T
    for name, ours, theirs in zip(("Z", "mean", "variance"), found, expected, strict=True):
        _close(f"the posterior's {name}, against brute force", ours, theirs, tolerance)


def check_channel(channel: Channel, Q: float = 1.0, samples: int = 20_000, tolerance: float = 1e-4) -> None:
    """Check `sample`, the likelihood, prediction and the theory against each other, for z ~ N(0, Q)."""
    channel, rng = channel.bound(Q), np.random.default_rng(0)
    fields = np.sqrt(Q) * np.linspace(-2, 2, 9)
    outputs = channel.sample(rng, fields + 0.3 * np.sqrt(Q) * rng.standard_normal(fields.size))
    mirrored = np.allclose(channel.evaluate(outputs, fields, Q)[0], channel.evaluate(outputs, -fields, Q)[0])
    _holds("`even` matches the likelihood", channel.even == mirrored)
    extreme = channel.evaluate(outputs[:, None, None], _EXTREME_FIELDS, _EXTREME_VARIANCES)
    _holds("g and dg are finite for extreme ω and V", np.isfinite(extreme[1:]).all())
    _holds("the likelihood is a number for extreme ω and V", (extreme.log_likelihood < np.inf).all())

    for V in Q * np.array([0.05, 0.7]):
        _, g, dg = channel.evaluate(outputs, fields, V)
        step = 1e-2 * V / np.sqrt(Q)
        shifted = channel.evaluate(outputs, fields + step * _STENCIL, V)
        _close("g, against ln P", g, _slope(shifted[0], step), tolerance)
        _close("dg, against g", dg, _slope(shifted[1], step), tolerance)
        _check_likelihood_by_brute_force(channel, outputs, fields, V, tolerance)

        m = Q - V
        omega = np.sqrt(m) * rng.standard_normal(samples)
        z = omega + np.sqrt(V) * rng.standard_normal(samples)
        y = channel.sample(rng, z)
        log_p, g, dg = channel.evaluate(y, omega, V)
        _holds("what `sample` draws has a likelihood above zero", np.isfinite(log_p).all())
        channel.check_labels(y[:100])
        fused, average = channel.score(y, omega, V)
        _close("`score`, against `evaluate`", fused, g, tolerance)
        _close("`score`'s dg", average, dg.mean(), tolerance)
        G = averages.fisher(channel, m, V)
        _sampled("Nishimori: E g = 0", g, 0)
        _sampled("Nishimori: E g² = G", g * g, G)
        _sampled("Nishimori: E dg = −G", dg, -G)
        _sampled("Nishimori: E (z − ω)·g = V·G", (z - omega) * g, V * G)
        _sampled("E ln P = Φ_out", log_p, averages.free_entropy(channel, m, V))
        _sampled("`gen_mse`", (y - channel.predict(omega, V)) ** 2, gen_mse(channel, FieldLaw(m, V)))
        _sampled("`output_moments`", y * y, channel.output_moments(Q)[1])
        if channel.discrete:
            _sampled("`gen_error`", y != channel.classify(omega, V), gen_error(channel, FieldLaw(m, V)))

        weight, omega, y, g = averages.rule(channel, FieldLaw(m, V))
        _close("the rule's weight", weight.sum(), 1, tolerance)
        _close("the rule's E g², against `fisher`", weight @ g**2 / G, 1, tolerance)
        shift = 1e-2 * min(m, V) * _STENCIL
        slope = _slope(averages.free_entropy(channel, m + shift, V - shift), 1e-2 * min(m, V))
        _close("G = 2Φ_out'", 2 * slope / G, 1, tolerance)


def _check_likelihood_by_brute_force(
    channel: Channel, y: Array, omega: Array, V: float, tolerance: float
) -> None:
    # As for a prior, V adds in two halves.
    offsets = np.sqrt(V / 2) * np.linspace(-12, 12, 241)
    log_p = channel.evaluate(y[:, None], omega[:, None] + offsets, V / 2).log_likelihood
    weight = np.exp(log_p) * _normal(offsets, V / 2) * (offsets[1] - offsets[0])
    total = weight.sum(1)
    mean = weight @ offsets / total
    variance = weight @ offsets**2 / total - mean**2
    found = np.log(total), mean / (V / 2), (variance - V / 2) / (V / 2) ** 2
    for name, ours, theirs in zip(("ln P", "g", "dg"), found, channel.evaluate(y, omega, V), strict=True):
        _close(f"{name}, against brute force", ours, theirs, tolerance)


def check_ensemble(ensemble: Ensemble, shape: tuple[int, int] = (24, 32), draws: int = 30) -> None:
    """Check that each sampler acts as one fixed matrix, with the right transpose and E tr(FᵀF) = M."""
    ensemble.check(shape)
    M, N = shape
    for dense in (False, True):
        spec, traces, means = MatrixSpec(shape, np.dtype(float), dense), [], []
        for seed in range(draws):
            rng = np.random.default_rng([1, seed])
            x, y = rng.standard_normal(N), rng.standard_normal(M)
            F = ensemble.draw(np.random.default_rng(seed), spec)
            _holds("the operator has the shape that was asked for", tuple(F.shape) == shape)
            forward, adjoint = F.forward(x), F.adjoint(y)
            matrix = np.column_stack([F.forward(column) for column in np.eye(N)])
            _close("`forward` is linear, and keeps to its earlier answers", forward, matrix @ x, 1e-9)
            _close("`adjoint` is the transpose of `forward`", adjoint, y @ matrix, 1e-9)
            again = ensemble.draw(np.random.default_rng(seed), spec).forward(x)
            _holds("the same generator gives the same matrix", np.array_equal(again, forward))
            traces.append(np.sum(matrix**2) / M)
            means.append(matrix.mean())
        _sampled("tr(FᵀF)/M", np.array(traces), 1)
        if ensemble.iid:
            _sampled("the mean of the entries", np.array(means), 0)


def _slope(values: Array, step: float) -> Array:
    """The derivative from values on `_STENCIL`, to fourth order."""
    return np.array([1, -8, 8, -1]) @ values / (12 * step)


def _normal(x: Array, variance: float) -> Array:
    return np.exp(-0.5 * x * x / variance) / np.sqrt(2 * np.pi * variance)


def _holds(what: str, condition: object) -> None:
    if not condition:
        raise AssertionError(f"this does not hold: {what}")


def _close(what: str, found: ArrayLike, expected: ArrayLike, tolerance: float) -> None:
    error, scale = np.max(np.abs(np.subtract(found, expected))), max(np.max(np.abs(expected)), 1)
    if not error <= tolerance * scale:
        raise AssertionError(f"{what}: off by {error:.3g}, where {tolerance * scale:.3g} is allowed")


def _sampled(what: str, values: Array, expected: Array | float, least: ArrayLike = 0.0) -> None:
    """`least` is a floor for the variance of `values`."""
    error = np.sqrt(np.maximum(values.var(ddof=1), least) / values.size)
    if not abs(values.mean() - expected) <= 5 * error + 1e-7 * np.abs(expected):
        raise AssertionError(
            f"{what}: the sample gives {values.mean():.6g} ± {error:.2g}, not {expected:.6g}"
        )
