"""Thresholds and phases, read off the curve α(t) on which all fixed points of a state evolution lie.

The error falls as t grows. Where α(t) rises the fixed point is stable, so each rise is a branch and each
local maximum a spinodal. Two more branches lie at the ends: the symmetric fixed point at t = −∞, and exact
recovery at t = +∞.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ampsweep.core.protocol import Status, Transition
from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import peak, rising_root, root

Phase = Literal["easy", "hard", "impossible"]

# A wiggle of α(t) below this relative height is quadrature error, not a transition.
_RIPPLE = 1e-7


class FixedPoints(ABC):
    """A one-parameter curve of fixed points. Subclasses are frozen dataclasses, for the cache."""

    @property
    @abstractmethod
    def symmetric(self) -> bool:
        """Whether an uninformed fixed point exists at every α. It is stable up to α at the grid's start."""

    @property
    @abstractmethod
    def limit(self) -> float:
        """α(t → ∞), above which exact recovery is a stable fixed point. Infinite if it never is."""

    @abstractmethod
    def grid(self) -> Array:
        """Rising values of t, close enough to show the turns of α(t)."""

    @abstractmethod
    def alpha(self, t: Array) -> Array:
        """The α at which each t is a fixed point. It is also asked for past the ends of the grid."""

    @abstractmethod
    def error(self, t: float) -> float:
        """The mean squared error; t may be infinite."""

    def free_entropy(self, t: float, alpha: float) -> float:
        """Infinite where it diverges; t may be infinite. Only a Bayes-optimal algorithm has one."""
        raise NotImplementedError


class FixedPoint(NamedTuple):
    t: float
    alpha: float


@dataclass(frozen=True, eq=False)
class Branch:
    """Stable fixed points for `low` < α ≤ `high`, with the samples of α(t) that bracket them."""

    low: float
    high: float
    t: Array
    alpha: Array


class Branches:
    def __init__(self, curve: FixedPoints) -> None:
        self.curve = curve
        self.stable: list[Branch] = []
        # Where a branch ends and the error has to move on to another.
        self.spinodals: list[FixedPoint] = []
        # One prediction asks for the same root several times.
        self._solve = lru_cache(maxsize=1024)(self._invert)
        t, alpha = _sample(curve)
        self.alpha_instability = float(alpha[0]) if curve.symmetric else math.nan
        if curve.symmetric:
            self.stable.append(Branch(0.0, self.alpha_instability, np.array([-math.inf]), alpha[:1]))
        for first, last in pairwise(_turns(alpha)):
            if alpha[last] > (1 - _RIPPLE) * alpha[first]:
                self._add_rise(t, alpha, first, last)
            elif first == 0 and curve.symmetric:
                self.spinodals.append(FixedPoint(-math.inf, self.alpha_instability))
        if curve.limit < math.inf:
            self.stable.append(Branch(curve.limit, math.inf, np.array([math.inf]), alpha[-1:]))

    def _add_rise(self, t: Array, alpha: Array, first: int, last: int) -> None:
        start, end = FixedPoint(t[first], alpha[first]), FixedPoint(t[last], alpha[last])
        if first > 0:
            place, depth = peak(lambda s: -self._alpha(s), t[first - 1], t[first + 1])
            start = FixedPoint(place, -depth)
        if last < len(t) - 1:
            end = FixedPoint(*peak(self._alpha, t[last - 1], t[last + 1]))
            self.spinodals.append(end)
            high = end.alpha
        else:
            high = self.curve.limit
            if high < math.inf:
                self.spinodals.append(FixedPoint(math.inf, high))
        low = start.alpha if first > 0 or self.curve.symmetric else 0.0
        inner = (t > start.t) & (t < end.t)
        samples = np.maximum.accumulate(np.r_[start.alpha, alpha[inner], end.alpha])
        self.stable.append(Branch(low, high, np.r_[start.t, t[inner], end.t], samples))

    @property
    def top(self) -> FixedPoint:
        """The highest spinodal."""
        return max(self.spinodals, key=lambda point: point.alpha)

    @property
    def alpha_amp(self) -> float:
        """Above it AMP reaches the last branch."""
        return float(self.top.alpha) if self.spinodals else math.nan

    @cached_property
    def alpha_it(self) -> float:
        """Above it the last branch has the largest free entropy."""
        if not self.spinodals:
            return math.nan
        *others, good = self.stable
        if good.t[0] == math.inf and self.curve.free_entropy(math.inf, 2 * self.alpha_amp) == math.inf:
            return good.low

        def lead(alpha: float) -> float:
            rivals = (branch for branch in others if branch.low < alpha <= branch.high)
            return self._free_entropy(good, alpha) - max(self._free_entropy(b, alpha) for b in rivals)

        top = self.alpha_amp
        return root(lead, max(good.low, 1e-9 * top), top, 1e-10 * top)

    def reached(self, alpha: float) -> float:
        """The fixed point that AMP meets first, nudged off a symmetric one."""
        return self._solve(self._first(alpha), alpha)

    def optimal(self, alpha: float) -> float:
        """The fixed point of largest free entropy."""
        return self._solve(self._best(alpha), alpha)

    def phase(self, alpha: float) -> Phase:
        """Hard where AMP misses the optimum; otherwise easy on the last branch and impossible before it."""
        if self._best(alpha) is not self._first(alpha):
            return "hard"
        return (
            "easy"
            if self._first(alpha) is self.stable[-1] or self.reached(alpha) == math.inf
            else "impossible"
        )

    def jump(self) -> tuple[float, float]:
        """The errors just below and just above `alpha_amp`."""
        return self.curve.error(self.top.t), self.curve.error(self._solve(self.stable[-1], self.top.alpha))

    def transition(self, target_mse: float) -> Transition:
        """What a sweep along α finds, for runs that stop at `target_mse`."""
        if not self.spinodals:
            return Transition("none", status=None)
        top, (before, after) = self.top, self.jump()
        # Runs of finite size scatter about the good branch, so it has to clear the target by a margin.
        if after > target_mse / 10 and before > target_mse:
            return Transition(self._kind(top), self.alpha_amp, status=None)
        if before <= target_mse:
            top = self._crossing(target_mse) or top
        return Transition(self._kind(top), float(top.alpha), Status.RECOVERED)

    def _kind(self, end: FixedPoint) -> Literal["spinodal", "escape", "instability", "continuous"]:
        if end.t == math.inf:
            return "continuous"
        # At practical sizes the instability is blurred over a few percent, and hides a spinodal there.
        if end.alpha < 1.05 * self.alpha_instability:
            return "instability"
        # Further off, runs still get stuck on the way out of the symmetric point, which slows the law.
        return "escape" if end.alpha < 1.9 * self.alpha_instability else "spinodal"

    def _crossing(self, error: float) -> FixedPoint | None:
        """The highest point on the way to `error`, if that is measurably lower than `alpha_amp`."""
        t = rising_root(lambda t: error - self.curve.error(t), self.curve.grid()[0], 1.0, reach=100)
        if math.isnan(t):
            return None
        passed = [point for point in self.spinodals if point.t < t]
        top = max([FixedPoint(math.inf, self._alpha(t)), *passed], key=lambda point: point.alpha)
        return top if top.alpha < (1 - 1e-3) * self.alpha_amp else None

    def _first(self, alpha: float) -> Branch:
        return next(branch for branch in self.stable if alpha <= branch.high)

    def _best(self, alpha: float) -> Branch:
        present = [branch for branch in self.stable if branch.low < alpha <= branch.high]
        if len(present) < 2:
            return present[0] if present else self._first(alpha)
        return max(present, key=lambda branch: self._free_entropy(branch, alpha))

    def _free_entropy(self, branch: Branch, alpha: float) -> float:
        return self.curve.free_entropy(self._solve(branch, alpha), alpha)

    def _alpha(self, t: float) -> float:
        return float(self.curve.alpha(np.array([t]))[0])

    def _invert(self, branch: Branch, alpha: float) -> float:
        """The t on `branch` at `alpha`."""
        if len(branch.t) == 1:
            return float(branch.t[0])
        if alpha >= branch.high == self.curve.limit:
            return math.inf
        known = dict(zip(branch.t, branch.alpha, strict=True))

        def excess(t: float) -> float:
            return math.log((known.get(t) or self._alpha(t)) / alpha)

        index = int(np.searchsorted(branch.alpha, alpha))
        if index == 0:
            return rising_root(excess, branch.t[0], 1.0) if branch.low == 0 else float(branch.t[0])
        if index < len(branch.t):
            return root(excess, branch.t[index - 1], branch.t[index])
        return rising_root(excess, branch.t[-1], 1.0) if branch.high == math.inf else float(branch.t[-1])


@lru_cache(maxsize=1024)
def branches(curve: FixedPoints) -> Branches:
    """The curve is traced once, so a sweep over α costs one root a point."""
    return Branches(curve)


def _sample(curve: FixedPoints) -> tuple[Array, Array]:
    t = curve.grid()
    alpha = curve.alpha(t)
    # Under a tiny noise the final rise comes late.
    while curve.limit == math.inf and alpha[-1] <= (1 + 1e-4) * alpha[:-1].max() and len(t) < 2000:
        more = t[-1] + (t[-1] - t[-2]) * np.arange(1, 17)
        t, alpha = np.r_[t, more], np.r_[alpha, curve.alpha(more)]
    if not np.all(np.isfinite(alpha) & (alpha > 0)):
        raise FloatingPointError(f"the curve of fixed points of {curve} is not finite and positive")
    # Near a critical point a loop fits between two samples, and shows only as a dip of the slope.
    slope = np.diff(np.log(alpha)) / np.diff(t)
    sides = np.stack([slope[:-2], slope[2:]]) * np.sign(slope[1:-1])
    here = np.abs(slope[1:-1])
    dips = np.flatnonzero((here < sides.min(0)) & (2 * here < sides.max(0)) & (sides.min(0) > 100 * _RIPPLE))
    if dips.size:
        more = np.concatenate([np.linspace(t[i], t[i + 3], 33)[1:-1] for i in dips])
        t, order = np.unique(np.r_[t, more], return_index=True)
        alpha = np.r_[alpha, curve.alpha(more)][order]
    return t, alpha


def _turns(alpha: Array) -> list[int]:
    """The indices of both ends and, between them, of the alternating maxima and minima."""
    level = np.log(alpha).tolist()
    turns, extreme, direction = [0], 0, 0
    for index, value in enumerate(level):
        change = value - level[extreme]
        if change * direction > 0:
            extreme = index
        elif abs(change) > _RIPPLE:
            turns += [extreme] if direction else []
            extreme, direction = index, 1 if change > 0 else -1
    return [*turns, len(level) - 1]
