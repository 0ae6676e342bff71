"""Extrapolates the midpoints of the success curves to N → ∞.

If the exponent ν, the crossover N₀ and the size of the terms that the law neglects were known, the midpoints
would be linear in the threshold and in b (see `laws`), and generalised least squares would give a Gaussian
posterior for the threshold. They are not known, so the fit is repeated on a grid of all three. The posterior
is the mixture of those Gaussians, each weighted by its prior and by how well it fits. An uncertain law thus
widens the interval, and a poor fit widens it further.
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
# The neglected terms may be larger than the law states, by these factors and with these prior chances.
_INFLATIONS, _INFLATION_PRIOR = np.array([1.0, 4.0, 16.0]), np.array([0.94, 0.05, 0.01])
_SMALLEST_EXPONENT, _LARGEST_EXPONENT = 0.15, 2.0


@dataclass(frozen=True)
class Limit:
    """A threshold for N → ∞, and the fit behind it."""

    # The posterior's median, and the ends of its central 95%.
    threshold: float
    low: float
    high: float
    # b and ν in midpoint(N) = threshold + b / (N^ν + N₀^ν).
    shift: float
    exponent: float
    # The chance of a fit this poor under the law as stated. NaN for two sizes, which any law fits.
    p_value: float
    # How many times larger than stated the neglected terms seem to be.
    inflation: float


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
    # The arrays below have the axes: inflation, point of the grid of (ν, N₀), size, coefficient.
    exponents, crossovers, prior = _prior_grid(law)
    design, limit_row = _design(decay(fit.size, exponents[:, None], crossovers[:, None]))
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
    weight = softmax(log_evidence + np.log(_INFLATION_PRIOR[:, None] * prior))
    mean = origin + np.vecdot(limit_row, coefficients[..., 0])
    sd = np.sqrt(_quadratic_form(coefficient_covariance, limit_row))
    low, threshold, high = (_mixture_quantile(level, weight, mean, sd) for level in (0.025, 0.5, 0.975))

    # One law stands for the mixture in figures and in the search: ν is its geometric mean, and b is refitted.
    exponent = math.exp(weight.sum(0) @ np.log(exponents))
    shape, offset = law.shift_at(fit.size, exponent) / fit.error, (fit.midpoint - threshold) / fit.error
    degrees = len(fit.size) - 2
    p_value = chdtrc(degrees, chi2[0, prior.argmax()]) if degrees else math.nan
    inflation = math.exp(weight.sum(1) @ np.log(_INFLATIONS))
    return Limit(threshold, low, high, shape @ offset / (shape @ shape), exponent, p_value, inflation)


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
    shape = law.shift_at(size, limit.exponent)
    systematic = limit.inflation**2 * _neglected_covariance(size, width, law)
    # If ν or N₀ were off by one prior scale, the midpoints would move by `change`, with the first held fixed.
    for other in (
        law.shift_at(size, limit.exponent * math.exp(law.log_exponent_sd)),
        decay(size, limit.exponent, law.crossover * math.exp(law.log_crossover_sd)),
    ):
        change = limit.shift * (other * shape[0] / other[0] - shape)
        systematic += np.outer(change, change)
    covariance = systematic + np.eye(len(size)) / np.maximum(information, 1e-6 / width**2)[..., None]
    design, limit_row = _design(shape)
    return _quadratic_form(np.linalg.inv(design.T @ np.linalg.inv(covariance) @ design), limit_row)


def _design(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The design matrix of midpoint = a + b·`shape`, with a row for each size, and its row at N → ∞.

    `shape` is rescaled to run from 1 to 0 over the sizes. Far below a crossover it is nearly constant, and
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
    next_order = law.next_order_sd * smooth_width / np.sqrt(size)
    return np.outer(next_order, next_order) + np.diag((_SCATTER * width) ** 2)


def _prior_grid(law: Law) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid of ν and N₀, and its prior: ln ν and ln N₀ each follow Student's t with 6 degrees of freedom."""
    # The distances from the law's values, in units of the prior's scales.
    t_exponent, t_crossover = np.meshgrid(
        np.linspace(-8, 8, 65), np.linspace(-6, 6, 25) if law.log_crossover_sd else 0.0
    )
    exponents = law.shift_exponent * np.exp(law.log_exponent_sd * t_exponent)
    crossovers = law.crossover * np.exp(law.log_crossover_sd * t_crossover)
    prior = ((1 + t_exponent**2 / 6) * (1 + t_crossover**2 / 6)) ** -3.5
    allowed = (exponents >= _SMALLEST_EXPONENT) & (exponents <= _LARGEST_EXPONENT)
    return exponents[allowed], crossovers[allowed], prior[allowed]


def _mixture_quantile(level: float, weight: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> float:
    """A quantile of a mixture of Gaussians."""

    def excess(value: float) -> float:
        return np.sum(weight * ndtr((value - mean) / sd)) - level

    return brentq(excess, (mean - 3 * sd).min(), (mean + 3 * sd).max(), xtol=1e-6 * sd.min())
