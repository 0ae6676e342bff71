"""One curve's threshold from its runs alone. Theory chooses the form of the law and nothing else."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtri

from ampsweep.analysis import probit
from ampsweep.analysis.expectation import expected, expected_of
from ampsweep.analysis.extrapolation import Limit, extrapolate, variance
from ampsweep.analysis.laws import LAWS, LEARNED, Law, decay
from ampsweep.analysis.probit import Midpoints, Sample
from ampsweep.core.study import Curve

Z95 = float(ndtri(0.975))
# The standard errors by which midpoints must move to count as following the law, or as going against it.
_ALONG, _AGAINST = 1.645, 3.0
# Midpoints defy the law if its p-value is below this.
_DEFIANT = 1e-3
# The shift vanishes no slower than the width, so a limit this many widths past the last midpoint means that
# the law does not hold yet.
_FARTHEST = 3.0


class Flaw(Enum):
    """Why a size takes no part in the extrapolation."""

    ONE_VALUE = auto()
    TOO_FEW_SUCCESSES = auto()
    TOO_FEW_FAILURES = auto()
    SEPARATED = auto()
    NO_TREND = auto()
    NOT_MONOTONE = auto()
    TOO_SMALL = auto()


@dataclass(frozen=True)
class Estimate:
    law: Law
    rising: bool
    flaws: dict[int, Flaw] = field(default_factory=dict)
    fit: Midpoints | None = None
    limit: Limit | None = None
    # For each size that is too small for the law: its midpoint, that midpoint's error, and its width.
    left_behind: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    # The part of the half-width that is owed to runs of unknown outcome.
    unknown: float = 0.0

    @property
    def half_width(self) -> float:
        """Of the threshold, or of the midpoint if there is only one."""
        if self.limit:
            return (self.limit.high - self.limit.low) / 2
        return Z95 * float(self.fit.error[0]) + self.unknown if self.fit else math.nan

    @property
    def outlook(self) -> float:
        """The half-width that 16 times the runs at the same sizes may give."""
        gain = 1 / 4
        if self.fit and self.limit:
            fit, information = self.fit, self.fit.error**-2
            # Doubt about the law grows with the shift, which few runs may well overstate.
            fall = abs(fit.midpoint[0] - fit.midpoint[-1])
            sure = max(1 - 2 * math.hypot(fit.error[0], fit.error[-1]) / fall, 0) if fall else 0
            hoped = replace(self.limit, shift=sure * self.limit.shift)
            now = variance(fit.size, fit.width, information, self.limit, self.law)
            then = variance(fit.size, fit.width, 16 * information, hoped, self.law)
            gain = math.sqrt(then / now)
        return self.unknown + gain * (self.half_width - self.unknown)

    @property
    def exhausted(self) -> bool:
        """Whether more runs at these sizes would do little."""
        return self.outlook > 0.7 * self.half_width

    @property
    def defiant(self) -> bool:
        """Whether the midpoints contradict the law."""
        if self.limit is None:
            return False
        return self.limit.law_p_value < _DEFIANT or (
            self.law.slow and bool(np.triu(self._easing() < -_AGAINST).any())
        )

    @property
    def too_few(self) -> bool:
        """Whether fewer sizes have a fit than the law needs."""
        return self.fit is None or len(self.fit.size) < self.law.least_sizes

    @property
    def too_far(self) -> bool:
        """Whether the limit lies further from the largest size's midpoint than any law puts it."""
        if self.fit is None or self.limit is None:
            return False
        limit, midpoint = self.limit, self.fit.midpoint[-1]
        far = abs(limit.threshold - midpoint) > _FARTHEST * self.fit.width[-1]
        return bool(far and not limit.low <= midpoint <= limit.high)

    @property
    def asymptotic(self) -> bool:
        """Whether there is a limit, and the runs show that their sizes are large enough for its law."""
        if self.limit is None or self.too_few or self.too_far:
            return False
        # Midpoints that stand still may be about to turn, far from their limit.
        return not self.law.slow or bool(self._easing()[0, -1] > _ALONG)

    def _easing(self) -> np.ndarray:
        """By how many standard errors success gets easier from one size (the row) to another."""
        assert self.fit is not None
        midpoint, error = self.fit.midpoint * (1 if self.rising else -1), self.fit.error
        return np.subtract.outer(midpoint, midpoint) / np.hypot.outer(error, error)

    def guess(self, size: int) -> tuple[float, float]:
        """The midpoint and the width to expect at any size, from the nearest that has a fit."""
        assert self.fit is not None
        index = np.abs(np.log(self.fit.size / size)).argmin()
        nearest, midpoint = self.fit.size[index], self.fit.midpoint[index]
        if self.limit:
            midpoint += self.limit.shift * np.diff(decay([nearest, size], self.limit.exponent))[0]
        width = self.fit.width[index] * self.law.width_at(size) / self.law.width_at(nearest)
        return float(midpoint), float(width)


def estimate(curve: Curve, runs: pd.DataFrame) -> Estimate:
    """`runs` has a `success` column. Where it is NaN, the interval covers either outcome."""
    known = runs["success"].notna().to_numpy()
    law = LAWS[expected_of(curve, runs).kind]
    result = _leaving_small_sizes(curve, runs if known.all() else runs[known], law)
    if known.all() or result.fit is None:
        return result
    rows = runs["N"].isin(result.fit.size).to_numpy()
    extremes = [_estimate(curve, runs[rows].fillna({"success": fill}), result.law) for fill in (0, 1)]
    if any(other.fit is None or len(other.fit.size) < len(result.fit.size) for other in extremes):
        return replace(result, limit=None, unknown=math.inf)
    if result.limit is None:
        moves = [abs(other.fit.midpoint[0] - result.fit.midpoint[0]) for other in extremes if other.fit]
        return replace(result, unknown=max(moves))
    limits = [other.limit for other in (result, *extremes) if other.limit]
    low, high = min(limit.low for limit in limits), max(limit.high for limit in limits)
    limit = replace(result.limit, low=low, high=high, posteriors=tuple(one.posteriors[0] for one in limits))
    return replace(result, limit=limit, unknown=(high - low) / 2 - result.half_width)


def _leaving_small_sizes(curve: Curve, runs: pd.DataFrame, law: Law) -> Estimate:
    """Drop the smallest size for as long as the midpoints defy the law."""
    result = _estimate(curve, runs, law)
    while result.defiant and (fit := result.fit):
        size = int(fit.size[0])
        rest = _estimate(curve, runs[runs["N"] > size], law)
        if rest.fit and len(rest.fit.size) == 2:
            # The two that remain may not have reached the law either, and no third is there to tell.
            doubted = replace(law, log_exponent_sd=LEARNED)
            rest = replace(rest, law=doubted, limit=extrapolate(rest.fit, doubted))
        flaws = {at: flaw for at, flaw in result.flaws.items() if at < size} | {size: Flaw.TOO_SMALL}
        behind = result.left_behind | {size: (fit.midpoint[0], fit.error[0], fit.width[0])}
        result = replace(rest, flaws=flaws | rest.flaws, left_behind=behind)
    return result


def _estimate(curve: Curve, runs: pd.DataFrame, law: Law) -> Estimate:
    sample = _sample(curve, runs)
    rising = _rising(sample, expected(curve).rising)
    sign = 1 if rising else -1
    sample = replace(sample, x=sign * sample.x)
    by_size = {int(size): sample.at([size]) for size in np.unique(sample.size)}
    flaws = {size: flaw for size, part in by_size.items() if (flaw := _flaw(part))}

    while sizes := [size for size in by_size if size not in flaws]:
        # A single point with both outcomes places a curve only if another size gives the width.
        if all(_overlap(by_size[size]) == 0 for size in sizes):
            flaws |= dict.fromkeys(sizes, Flaw.SEPARATED)
            break
        fit = probit.fit(sample.at(sizes), law)
        misfits = {size: flaw for i, size in enumerate(sizes) if (flaw := _misfit(by_size[size], fit, i))}
        if not misfits:
            fit = replace(fit, midpoint=sign * fit.midpoint)
            law = law.given_widths(fit.size, fit.width, fit.width_error)
            return Estimate(law, rising, flaws, fit, extrapolate(fit, law) if len(sizes) > 1 else None)
        flaws |= misfits
    return Estimate(law, rising, flaws)


@lru_cache(maxsize=2**16)
def _realised(curve: Curve, value: float, size: int) -> float:
    return curve.model(value, size).realised(curve.study.control, value)


def _sample(curve: Curve, runs: pd.DataFrame) -> Sample:
    size = runs["N"].to_numpy(int)
    x = [_realised(curve, *point) for point in zip(runs["value"].tolist(), size.tolist(), strict=True)]
    names = [name for name, variable in curve.study.measured.items() if variable.covariate and name in runs]
    covariates = runs[names].to_numpy(float)
    # A covariate that only some runs report could betray their outcome.
    covariates = covariates[:, np.isfinite(covariates).all(0) & covariates.any(0)]
    seed = runs["seed"].to_numpy(int) if curve.paired else None
    return Sample(np.array(x, float), size, runs["success"].to_numpy(float) > 0, covariates, seed)


def _rising(sample: Sample, default: bool) -> bool:
    """The sign of the rank covariance of success and the control, within sizes."""
    trend = 0.0
    for size in np.unique(sample.size):
        part = sample.at([size])
        trend += np.unique(part.x, return_inverse=True)[1] @ (part.passed - part.passed.mean())
    return bool(trend > 0) if abs(trend) > 1e-9 else default


def _overlap(sample: Sample) -> float:
    """How far the failures reach past the first success."""
    return sample.x[~sample.passed].max() - sample.x[sample.passed].min()


def _flaw(sample: Sample) -> Flaw | None:
    if np.ptp(sample.x) == 0:
        return Flaw.ONE_VALUE
    if not sample.passed.any():
        return Flaw.TOO_FEW_SUCCESSES
    if sample.passed.all():
        return Flaw.TOO_FEW_FAILURES
    return Flaw.SEPARATED if _overlap(sample) < 0 else None


def _misfit(sample: Sample, fit: Midpoints, index: int) -> Flaw | None:
    midpoint, width = fit.midpoint[index], fit.width[index]
    # At either end of the range, most runs must not contradict the curve.
    order = np.argsort(sample.x, kind="stable")
    for rows, wanted in ((order, False), (order[::-1], True)):
        beyond = rows[(sample.x[rows] > midpoint) == wanted]
        whole_points = np.flatnonzero(np.diff(sample.x[beyond], append=np.inf))
        agreeing = np.cumsum(sample.passed[beyond] == wanted)[whole_points]
        if (bdtr(agreeing, whole_points + 1, 0.5) < 1e-4).any():
            return Flaw.NOT_MONOTONE
    if midpoint > sample.x.max():
        return Flaw.TOO_FEW_SUCCESSES
    if midpoint < sample.x.min():
        return Flaw.TOO_FEW_FAILURES
    if not (fit.width_error[index] < 0.6 and fit.error[index] < 3 * width):
        return Flaw.NO_TREND if width > np.ptp(sample.x) / 4 else Flaw.SEPARATED
    return None
