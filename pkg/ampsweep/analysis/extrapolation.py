"""Extrapolates the midpoints of the success curves to N → ∞.

If the exponent ν and the size of the terms that the law neglects were known, the midpoints would be linear in
the threshold and in b (see `laws`), and generalised least squares would give a Gaussian posterior for the
threshold. They are not known, so the fit is repeated on a grid of both. The posterior is the mixture of those
Gaussians, each weighted by its prior and by how well it fits. An uncertain law thus widens the interval, and
a poor fit widens it further.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtr, softmax

from ampsweep.analysis.laws import Law, decay
from ampsweep.analysis.probit import Midpoints

# Each midpoint may be off by this share of its width, as the success curve is not exactly Gaussian.
_SCATTER = 0.01
# The law leaves out a term d · width/√N of the midpoint. This is the prior standard deviation of d.
_NEXT_ORDER = 2.5
# Both may be larger, by these factors. Their prior chances depend on whether the law is `slow`.
_INFLATIONS = np.array([1.0, 4.0, 16.0])
_INFLATION_PRIOR = {False: np.array([0.9499, 0.05, 1e-4]), True: np.full(3, 1 / 3)}
# The grid of ln ν, in standard deviations of its Gaussian prior.
_STEPS = np.linspace(-8, 8, 65)
_SMALLEST_EXPONENT, _LARGEST_EXPONENT = 0.15, 2.0


@dataclass(frozen=True)
class Mixture:
    """A mixture of Gaussians."""

    weight: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    def tail(self, value: float, side: int = -1) -> float:
        """The probability below `value`, or above it for `side` = 1."""
        return float(np.sum(self.weight * ndtr(side * (self.mean - value) / self.sd)))

    def quantile(self, level: float) -> float:
        low, high = (self.mean - 3 * self.sd).min(), (self.mean + 3 * self.sd).max()
        return brentq(lambda value: self.tail(value) - level, low, high, xtol=1e-6 * self.sd.min())


@dataclass(frozen=True)
class Limit:
    """A threshold for N → ∞, and the fit behind it."""

    # The posterior's median, and the ends of its central 95%.
    threshold: float
    low: float
    high: float
    # b and ν in midpoint(N) = threshold + b N^−ν.
    shift: float
    exponent: float
    # The chance of a fit this poor under the law. NaN for two sizes, which any law fits.
    law_p_value: float
    # How many times larger than stated the neglected terms seem to be.
    inflation: float
    # The threshold's posterior. There are several if runs of unknown outcome could have gone either way.
    posteriors: tuple[Mixture, ...]

    def p_value(self, value: float) -> float:
        """The two-sided p-value of a predicted threshold. It is 0.05 at the ends of the 95% interval."""
        tails = (max(posterior.tail(value, side) for posterior in self.posteriors) for side in (-1, 1))
        return min(2 * min(tails), 1.0)


def extrapolate(fit: Midpoints, law: Law) -> Limit:
    """Estimate the threshold for N → ∞.

    Parameters
    ----------
    fit
        The midpoints at two or more sizes, with their covariance and widths.
    law
        The finite-size law that they are expected to follow.

    Returns
    -------
    Limit
        The threshold, its 95% interval and the fitted law.
    """
    # The arrays below have the axes: inflation, exponent, size, coefficient.
    exponents = law.shift_exponent * np.exp(law.log_exponent_sd * _STEPS)
    allowed = (exponents >= _SMALLEST_EXPONENT) & (exponents <= _LARGEST_EXPONENT)
    exponents, steps = exponents[allowed], _STEPS[allowed]
    design, limit_row = _design(decay(fit.size, exponents[:, None]))
    neglected = _neglected_covariance(fit.size, fit.width, law)
    covariance = fit.covariance + _INFLATIONS[:, None, None] ** 2 * neglected

    # Generalised least squares: whiten by each covariance, then solve the normal equations.
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    origin = fit.midpoint[-1]
    X, y = whiten[:, None] @ design, (whiten @ (fit.midpoint - origin))[:, None, :, None]
    coefficient_covariance = np.linalg.inv(X.mT @ X)
    coefficients = coefficient_covariance @ X.mT @ y
    chi2 = ((y - X @ coefficients) ** 2).sum((-2, -1))

    # Each fit's weight is its prior times its likelihood with the coefficients integrated out. They have
    # Jeffreys' prior, which is the term `log_det[0]`, so that their units do not matter.
    log_det = np.linalg.slogdet(coefficient_covariance)[1]
    log_evidence = (log_det - log_det[0] - np.linalg.slogdet(covariance)[1][:, None] - chi2) / 2
    weight = softmax(log_evidence + np.log(_INFLATION_PRIOR[law.slow])[:, None] - steps**2 / 2)
    mean = origin + np.vecdot(limit_row, coefficients[..., 0])
    sd = np.sqrt(_quadratic_form(coefficient_covariance, limit_row))
    posterior = Mixture(weight, mean, sd)
    low, threshold, high = map(posterior.quantile, (0.025, 0.5, 0.975))

    # One law stands for the mixture in figures and in the search: ν is its geometric mean, and b is refitted.
    exponent = math.exp(weight.sum(0) @ np.log(exponents))
    shape, offset = decay(fit.size, exponent) / fit.error, (fit.midpoint - threshold) / fit.error
    shift, inflation = shape @ offset / (shape @ shape), math.exp(weight.sum(1) @ np.log(_INFLATIONS))
    # The law is tested at the best ν, whose distance from the law's own counts as one more residual.
    degrees, misfit = len(fit.size) - 2, (chi2[-1 if law.slow else 0] + steps**2).min()
    law_p_value = chdtrc(degrees, misfit) if degrees else math.nan
    return Limit(threshold, low, high, shift, exponent, law_p_value, inflation, (posterior,))


def variance(
    size: np.ndarray, width: np.ndarray, information: np.ndarray, limit: Limit, law: Law
) -> np.ndarray:
    """Forecast the threshold's variance, to first order. The search uses it to choose its next runs.

    Parameters
    ----------
    size, width
        The sizes N, and the width of the success curve at each.
    information
        One over the variance of each size's midpoint. Each row is one allocation of runs.
    limit, law
        The present estimate and its law.

    Returns
    -------
    numpy.ndarray
        The variance for each row of `information`.
    """
    shape = decay(size, limit.exponent)
    systematic = limit.inflation**2 * _neglected_covariance(size, width, law)
    # An error of one standard deviation in ν moves the midpoints by `change`, with the first held fixed.
    other = decay(size, limit.exponent * math.exp(law.log_exponent_sd))
    change = limit.shift * (other * shape[0] / other[0] - shape)
    systematic += np.outer(change, change)
    covariance = systematic + np.eye(len(size)) / np.maximum(information, 1e-6 / width**2)[..., None]
    design, limit_row = _design(shape)
    return _quadratic_form(np.linalg.inv(design.T @ np.linalg.inv(covariance) @ design), limit_row)


def _design(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The design matrix of midpoint = a + b·`shape`, with a row for each size, and its row at N → ∞.

    `shape` is rescaled to run from 1 to 0 over the sizes. With a small exponent it is nearly constant, and
    the two columns would otherwise be nearly parallel.
    """
    first, last = shape[..., :1], shape[..., -1:]
    column = (np.append(shape, 0 * first, axis=-1) - last) / (first - last)
    rows = np.stack([np.ones_like(column), column], axis=-1)
    return rows[..., :-1, :], rows[..., -1, :]


def _quadratic_form(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...ij,...j", vector, matrix, vector)


def _neglected_covariance(size: np.ndarray, width: np.ndarray, law: Law) -> np.ndarray:
    """The covariance of what the law leaves out: the next order, common to all sizes, and their scatter."""
    # The next order is smooth in N, so it takes the widths from their power law and not from the noisy fits.
    smooth_width = law.width_at(size) * math.exp(np.mean(np.log(width / law.width_at(size))))
    next_order = _NEXT_ORDER * smooth_width / np.sqrt(size)
    return np.outer(next_order, next_order) + np.diag((_SCATTER * width) ** 2)
