"""The joint fit of one curve's success at all its sizes.

P(success) = Φ((x − midpoint_N) / width_N + γ·c), where c are the covariates. Midpoints are free. Widths are
drawn toward a power of N, so that a few costly runs at a large size need only find its midpoint.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtrit

from ampsweep.analysis.laws import Law

# The chance of an outcome that the curve does not explain. It bounds the pull of a stray run in the tails.
_LAPSE = 1e-3
# Prior spreads: of the width's exponent, of a log width about the power law, and of γ.
_EXPONENT_SPREAD, _WIDTH_SPREAD, _COVARIATE_SPREAD = 0.1, 0.1, 1.5


@dataclass(frozen=True)
class Sample:
    """One row a run. `x` is the realised control, with its sign such that success rises."""

    x: np.ndarray
    size: np.ndarray
    passed: np.ndarray
    covariates: np.ndarray
    # Runs of one size and seed share their instance. None if all runs are independent.
    seed: np.ndarray | None

    def at(self, sizes: list[int]) -> "Sample":
        rows = np.isin(self.size, sizes)
        if rows.all():
            return self
        return Sample(*(None if column is None else column[rows] for column in vars(self).values()))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Midpoints:
    """One entry a size, in rising order."""

    size: np.ndarray
    midpoint: np.ndarray
    covariance: np.ndarray
    # Of the raw success curve, covariates averaged over.
    width: np.ndarray
    # The standard error of the logarithm of the width.
    width_error: np.ndarray

    @property
    def error(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))


def fit(sample: Sample, law: Law) -> Midpoints:
    """Penalised maximum likelihood by Fisher scoring. Every size must have both outcomes."""
    model = _Likelihood(sample, law)
    theta = model.start()
    objective = model.objective(theta)
    for _ in range(100):
        gradient, step = model.ascent(theta)
        if step @ gradient < 1e-6:
            break
        step /= max(1, np.abs(step[model.widths]).max())
        for _ in range(30):
            if (trial := model.objective(theta + step)) >= objective:
                break
            step /= 2
        theta, objective = theta + step, trial
    return model.summary(model.unbiased(theta))


def best_cut(x: np.ndarray, passed: np.ndarray) -> tuple[float, float]:
    """The neighbouring values between which a step from failure to success misplaces the fewest runs."""
    values, point = np.unique(x, return_inverse=True)
    if len(values) == 1:
        return values[0], values[0]
    cut = np.cumsum(np.bincount(point, 2 * passed - 1))[:-1].argmin()
    return values[cut], values[cut + 1]


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Equilibrated, and with a trace of ridge: a direction without information gets a huge variance."""
    scale = np.sqrt(np.maximum(np.diag(matrix), 1e-100))
    outer = np.outer(scale, scale)
    return np.linalg.inv(matrix / outer + 1e-12 * np.eye(len(matrix))) / outer


@dataclass(frozen=True)
class _Expansion:
    """The log-likelihood to second order, with η the argument of Φ."""

    # By run: ∂η/∂θ, and the score and the information with respect to η.
    jacobian: np.ndarray
    score: np.ndarray
    weight: np.ndarray
    # Of the total information, the priors' included.
    inverse: np.ndarray


class _Likelihood:
    """The parameters are the midpoints, then the log widths, then γ."""

    def __init__(self, sample: Sample, law: Law) -> None:
        self.sample = sample
        self.sizes, self.group = np.unique(sample.size, return_inverse=True)
        k, extra = len(self.sizes), sample.covariates.shape[1]
        self.midpoints, self.widths, self.gamma = slice(k), slice(k, 2 * k), slice(2 * k, None)
        # Not centred: that their true mean is zero is what makes covariates useful.
        self.covariates = sample.covariates.copy()
        for index in range(k):
            rows = self.group == index
            self.covariates[rows] /= np.sqrt(np.mean(self.covariates[rows] ** 2, axis=0)) + 1e-300

        log_size = np.log(self.sizes) - np.log(self.sizes).mean()
        precision = np.linalg.inv(
            _WIDTH_SPREAD**2 * np.eye(k) + _EXPONENT_SPREAD**2 * np.outer(log_size, log_size)
        )
        level = precision.sum(0)
        self.penalty = np.zeros((2 * k + extra,) * 2)
        # The widths' common factor has a flat prior, so it is projected out.
        self.penalty[self.widths, self.widths] = precision - np.outer(level, level) / level.sum()
        self.penalty[self.gamma, self.gamma] = np.eye(extra) / _COVARIATE_SPREAD**2
        self.centre = np.zeros(2 * k + extra)
        self.centre[self.widths] = np.log(law.width_at(self.sizes))

    def start(self) -> np.ndarray:
        theta, log_widths = self.centre.copy(), []
        for index in range(len(self.sizes)):
            x, passed = (column[self.group == index] for column in (self.sample.x, self.sample.passed))
            low, high = best_cut(x, passed)
            theta[index] = (low + high) / 2
            misplaced = np.abs(x - theta[index])[(x > theta[index]) != passed]
            log_widths.append(math.log(max(2 * np.median(misplaced) if len(misplaced) else 0, high - low)))
        theta[self.widths] += np.median(log_widths - theta[self.widths])
        return theta

    def _predictor(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z = (self.sample.x - theta[self.midpoints][self.group]) * np.exp(-theta[self.widths])[self.group]
        eta = z + self.covariates @ theta[self.gamma]
        return z, eta, _LAPSE + (1 - 2 * _LAPSE) * ndtr(eta)

    def objective(self, theta: np.ndarray) -> float:
        chance, offset = self._predictor(theta)[2], theta - self.centre
        return (
            np.log(np.where(self.sample.passed, chance, 1 - chance)).sum()
            - offset @ self.penalty @ offset / 2
        )

    def expand(self, theta: np.ndarray) -> "_Expansion":
        z, eta, chance = self._predictor(theta)
        rows = np.arange(len(z))
        jacobian = np.zeros((len(z), len(theta)))
        jacobian[rows, self.group] = -np.exp(-theta[self.widths])[self.group]
        jacobian[rows, self.group + len(self.sizes)] = -z
        jacobian[:, self.gamma] = self.covariates
        density = (1 - 2 * _LAPSE) * np.exp(-np.minimum(eta**2, 200) / 2) / math.sqrt(2 * math.pi)
        gain = density / (chance * (1 - chance))
        inverse = _inverse((jacobian.T * (gain * density)) @ jacobian + self.penalty)
        return _Expansion(jacobian, gain * (self.sample.passed - chance), gain * density, inverse)

    def ascent(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the objective, and the step of Fisher scoring."""
        local = self.expand(theta)
        gradient = local.score @ local.jacobian - self.penalty @ (theta - self.centre)
        return gradient, local.inverse @ gradient

    def unbiased(self, theta: np.ndarray) -> np.ndarray:
        """Undo the first-order bias toward steep curves, which would make small samples overconfident.

        Cordeiro and McCullagh (1991), for the probit link.
        """
        local = self.expand(theta)
        leverage = local.weight * np.sum(local.jacobian @ local.inverse * local.jacobian, axis=1)
        step = -local.inverse @ local.jacobian.T @ (leverage * self._predictor(theta)[1]) / 2
        return theta + step / max(1, 2 * np.abs(step[self.widths]).max())

    def summary(self, theta: np.ndarray) -> Midpoints:
        local = self.expand(theta)
        if self.sample.seed is None:
            covariance = local.inverse * self._dispersion(self._predictor(theta)[2])
        else:
            covariance = self._sandwich(local.jacobian * local.score[:, None], local.inverse)
        width_variance = np.diag(covariance)[self.widths]
        # A midpoint's error scales with the uncertain width: E w² = ŵ² exp(2 var ln w).
        inflation = np.exp(np.minimum(width_variance, 5))
        explained = np.mean((self.covariates @ theta[self.gamma]) ** 2)
        return Midpoints(
            self.sizes,
            theta[self.midpoints],
            covariance[self.midpoints, self.midpoints] * np.outer(inflation, inflation),
            np.exp(theta[self.widths]) * math.sqrt(1 + explained),
            np.sqrt(width_variance),
        )

    def _dispersion(self, chance: np.ndarray) -> float:
        """Pearson's χ² per degree of freedom if it is significant, else 1."""
        point = np.unique(self.sample.x, return_inverse=True)[1] * len(self.sizes) + self.group
        excess, variance = (
            np.bincount(point, self.sample.passed - chance),
            np.bincount(point, chance * (1 - chance)),
        )
        # Where under one failure or one success is expected, a point's χ² is far from its law.
        usable = variance > 0.7
        freedom = usable.sum() - len(self.sizes) - 1
        chi2 = np.sum(excess[usable] ** 2 / variance[usable])
        return chi2 / freedom if freedom > 0 and chdtrc(freedom, chi2) < 0.02 else 1.0

    def _sandwich(self, scores: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """The cluster-robust covariance (Liang and Zeger 1986), widened to Student's t for few instances."""
        assert self.sample.seed is not None
        keys, instance = np.unique(self.sample.seed * len(self.sizes) + self.group, return_inverse=True)
        totals = np.zeros((len(keys), scores.shape[1]))
        np.add.at(totals, instance, scores)
        freedom = max(np.bincount(keys % len(self.sizes)).min() - 1, 1)
        few = (1 + 1 / freedom) * (stdtrit(freedom, 0.975) / ndtri(0.975)) ** 2
        robust = inverse @ (few * totals.T @ totals + self.penalty) @ inverse
        # One instance has no spread, so never claim less than independent runs would give.
        return robust + np.diag(np.maximum(np.diag(inverse - robust), 0))
