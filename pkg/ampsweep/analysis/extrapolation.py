"""From the midpoints to N → ∞.

For a given shape of the shift and a given scale of the law's neglected terms, the threshold follows by
generalised least squares. The interval is that of the mixture over both, each weighted by its prior and by
how well it fits. So doubt about the law widens the interval, and a poor fit widens it further.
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
# The neglected terms may be larger than stated: factors, and their prior weights.
_FACTORS, _FACTOR_PRIOR = np.array([1.0, 4.0, 16.0]), np.array([0.94, 0.05, 0.01])
_SMALLEST_EXPONENT, _LARGEST_EXPONENT = 0.15, 2.0


@dataclass(frozen=True)
class Limit:
    threshold: float
    low: float
    high: float
    shift: float
    exponent: float
    # The chance of a fit this poor under the law as stated. NaN for two sizes, which any law fits.
    p_value: float
    # How much larger than stated the neglected terms seem to be.
    factor: float


def extrapolate(fit: Midpoints, law: Law) -> Limit:
    exponents, crossovers, prior = _shapes(law)
    basis, limit = _regression(decay(fit.size, exponents[:, None], crossovers[:, None]))
    covariance = fit.covariance + _FACTORS[:, None, None] ** 2 * _neglected(fit.size, fit.width, law)
    # Whitened by each covariance. Axes: factor, shape, size, coefficient.
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    origin = fit.midpoint[-1]
    design, target = whiten[:, None] @ basis, (whiten @ (fit.midpoint - origin))[:, None, :, None]
    spread = np.linalg.inv(design.mT @ design)
    coefficients = spread @ design.mT @ target
    chi2 = ((target - design @ coefficients) ** 2).sum((-2, -1))

    # The restricted likelihood, with Jeffreys' prior on the coefficients so that their units do not matter.
    volume = np.linalg.slogdet(spread)[1]
    evidence = (volume - volume[0] - np.linalg.slogdet(covariance)[1][:, None] - chi2) / 2
    weight = softmax(evidence + np.log(_FACTOR_PRIOR[:, None] * prior))
    mean, error = origin + np.vecdot(limit, coefficients[..., 0]), np.sqrt(_quadratic(spread, limit))
    low, threshold, high = (_quantile(level, weight, mean, error) for level in (0.025, 0.5, 0.975))

    exponent = math.exp(weight.sum(0) @ np.log(exponents))
    fall, offset = law.shift_at(fit.size, exponent) / fit.error, (fit.midpoint - threshold) / fit.error
    freedom = len(fit.size) - 2
    p_value = chdtrc(freedom, chi2[0, prior.argmax()]) if freedom else math.nan
    factor = math.exp(weight.sum(1) @ np.log(_FACTORS))
    return Limit(threshold, low, high, fall @ offset / (fall @ fall), exponent, p_value, factor)


def variance(
    size: np.ndarray, width: np.ndarray, information: np.ndarray, limit: Limit, law: Law
) -> np.ndarray:
    """The threshold's variance, to first order, if the midpoints had the variances 1/`information`.

    `information` has a row for each design that is to be compared.
    """
    fall = law.shift_at(size, limit.exponent)
    doubt = limit.factor**2 * _neglected(size, width, law)
    # How the midpoints would bend if the exponent or the crossover were off by its doubt, the first of them
    # held in place.
    for other in (
        law.shift_at(size, limit.exponent * math.exp(law.log_exponent_sd)),
        decay(size, limit.exponent, law.crossover * math.exp(law.crossover_doubt)),
    ):
        tilt = limit.shift * (other * fall[0] / other[0] - fall)
        doubt += np.outer(tilt, tilt)
    covariance = doubt + np.eye(len(size)) / np.maximum(information, 1e-6 / width**2)[..., None]
    basis, at_limit = _regression(fall)
    return _quadratic(np.linalg.inv(basis.T @ np.linalg.inv(covariance) @ basis), at_limit)


def _regression(fall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The regression's row at each size, and at N → ∞.

    The shift's column runs from 1 to 0 over the sizes, since far below a crossover it is nearly constant.
    """
    column = (np.append(fall, 0 * fall[..., :1], axis=-1) - fall[..., -1:]) / (fall[..., :1] - fall[..., -1:])
    rows = np.stack([np.ones_like(column), column], axis=-1)
    return rows[..., :-1, :], rows[..., -1, :]


def _quadratic(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...ij,...j", vector, matrix, vector)


def _neglected(size: np.ndarray, width: np.ndarray, law: Law) -> np.ndarray:
    """The covariance of what the law leaves out of the midpoints."""
    # From the widths' power law, since their noise would make the term look ragged.
    smooth = law.width_at(size) * math.exp(np.mean(np.log(width / law.width_at(size))))
    correction = law.correction * smooth / np.sqrt(size)
    return np.outer(correction, correction) + np.diag((_SCATTER * width) ** 2)


def _shapes(law: Law) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid of exponents and crossovers, and its prior: in each logarithm, Student's t with 6 degrees."""
    steps, moves = np.meshgrid(np.linspace(-8, 8, 65), np.linspace(-6, 6, 25) if law.crossover_doubt else 0.0)
    exponents = law.shift * np.exp(law.log_exponent_sd * steps)
    allowed = (exponents >= _SMALLEST_EXPONENT) & (exponents <= _LARGEST_EXPONENT)
    crossovers = law.crossover * np.exp(law.crossover_doubt * moves)
    prior = ((1 + steps**2 / 6) * (1 + moves**2 / 6)) ** -3.5
    return exponents[allowed], crossovers[allowed], prior[allowed]


def _quantile(level: float, weight: np.ndarray, mean: np.ndarray, error: np.ndarray) -> float:
    def excess(value: float) -> float:
        return np.sum(weight * ndtr((value - mean) / error)) - level

    return brentq(excess, (mean - 3 * error).min(), (mean + 3 * error).max(), xtol=1e-6 * error.min())
