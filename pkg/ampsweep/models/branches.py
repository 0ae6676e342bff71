"""Thresholds and phases, read off the curve on which all fixed points of a state evolution lie.

The curve has a parameter t, along which the error falls, and each t is a fixed point at one value of the
control (α, a signal-to-noise ratio, a noise). Below, the *strength* is the control if more of it helps, and
else its reciprocal. A fixed point is stable where the strength rises with t, so each rise is a branch, and
each local maximum is a spinodal, at which a branch ends. Two more branches may lie at the ends of the curve:
zero overlap at t = −∞, and exact recovery at t = +∞.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Status, Transition
from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import peak, rising_root, root

Phase = Literal["easy", "hard", "impossible", "smooth"]

# A wiggle of the curve below this relative height is quadrature error, not a transition.
_RIPPLE = 1e-7


class FixedPoints(ABC):
    """A one-parameter curve of fixed points. Subclasses are frozen dataclasses, which can be cached."""

    # Whether a larger control lowers the error, as α does. It is False for a noise.
    rising: ClassVar[bool] = True
    # Whether a continuous departure from zero overlap counts as the threshold when the error never jumps.
    onset_is_threshold: ClassVar[bool] = False
    # No transition is sought at a greater strength, where the quadrature is no longer accurate.
    ceiling: ClassVar[float] = math.inf

    @property
    @abstractmethod
    def symmetric(self) -> bool:
        """Whether zero overlap is always a fixed point. It loses its stability where the grid starts."""

    @property
    @abstractmethod
    def limit(self) -> float:
        """The control as t → ∞, past which exact recovery is stable. If it never is: ∞, or 0 for a noise."""

    @abstractmethod
    def grid(self) -> Array:
        """Rising values of t, close enough together to show the turns of the curve."""

    @abstractmethod
    def control(self, t: Array) -> Array:
        """The value of the control at which each t is a fixed point, also beyond the ends of the grid."""

    @abstractmethod
    def error(self, t: float) -> float:
        """The mean squared error; t may be infinite."""

    def free_entropy(self, t: float, control: float, /) -> float:
        """The replica free entropy, which may be infinite, as t may. Only Bayes-optimal curves have one."""
        raise NotImplementedError

    def strength(self, control: float) -> float:
        """Convert a control to a strength. The same call converts a strength back."""
        return float(control) if self.rising else 1 / float(control) if control else math.inf


@dataclass(frozen=True, eq=False)
class Branch:
    """The stable fixed points for `low` < strength ≤ `high`, with the samples that bracket them."""

    low: float
    high: float
    t: Array
    strength: Array


class Spinodal(NamedTuple):
    """The end of the branch `stable[branch]`. At t = ∞ it merges continuously with exact recovery."""

    t: float
    strength: float
    branch: int


class Branches:
    """The stable branches of `curve`, and the thresholds and phases that follow from them.

    Methods take and return values of the control, and name a fixed point by its t. A threshold is NaN where
    there is none. If AMP meets several jumps, the thresholds belong to the one where the error drops most.
    """

    def __init__(self, curve: FixedPoints) -> None:
        self.curve, self._limit = curve, curve.strength(curve.limit)
        self.stable: list[Branch] = []
        self.spinodals: list[Spinodal] = []
        # One prediction asks for the same root several times.
        self._solve = lru_cache(maxsize=1024)(self._invert)
        t, strength = _sample(curve)
        self._onset = float(strength[0]) if curve.symmetric and strength[0] < curve.ceiling else math.nan
        if curve.symmetric:
            self.stable.append(Branch(0.0, float(strength[0]), np.array([-math.inf]), strength[:1]))
        for first, last in pairwise(_turns(strength)):
            if strength[last] > (1 - _RIPPLE) * strength[first]:
                self._add_rise(t, strength, first, last)
            elif first == 0 and curve.symmetric:
                self.spinodals.append(Spinodal(-math.inf, float(strength[0]), 0))
        if self._limit < math.inf:
            self.stable.append(Branch(self._limit, math.inf, np.array([math.inf]), strength[-1:]))
        if curve.onset_is_threshold and curve.symmetric and not self.spinodals:
            self.spinodals.append(Spinodal(-math.inf, self._onset, 0))
        # AMP meets a spinodal only if no earlier branch outlasts it.
        self.jumps = [
            end
            for end in self.spinodals
            if end.strength < curve.ceiling and self._first(end.strength) is self.stable[end.branch]
        ]

    def _add_rise(self, t: Array, strength: Array, first: int, last: int) -> None:
        (t_start, start), (t_end, end) = (t[first], strength[first]), (t[last], strength[last])
        if first > 0:
            t_start, depth = peak(lambda s: -self._strength(s), t[first - 1], t[first + 1])
            start = -depth
        if last < len(t) - 1:
            t_end, end = peak(self._strength, t[last - 1], t[last + 1])
            self.spinodals.append(Spinodal(t_end, end, len(self.stable)))
            high = end
        else:
            high = self._limit if end < self.curve.ceiling else math.inf
            if high < math.inf:
                self.spinodals.append(Spinodal(math.inf, high, len(self.stable)))
        low = float(start) if first > 0 or self.curve.symmetric else 0.0
        inner = (t > t_start) & (t < t_end)
        samples = np.maximum.accumulate(np.r_[start, strength[inner], end])
        self.stable.append(Branch(low, high, np.r_[t_start, t[inner], t_end], samples))

    @cached_property
    def main(self) -> Spinodal:
        """The one of `jumps`, which must not be empty, at which the error drops most."""
        if len(self.jumps) == 1:
            return self.jumps[0]
        return max(self.jumps, key=lambda end: np.subtract(*self.errors_across(end)))

    @property
    def threshold_amp(self) -> float:
        """Where AMP, from an uninformed start, jumps to the good branch."""
        return self.curve.strength(self.main.strength) if self.jumps else math.nan

    @cached_property
    def threshold_it(self) -> float:
        """Where the Bayes-optimal error makes that jump."""
        if not self.jumps:
            return math.nan
        # AMP may jump over branches that the optimum visits one by one.
        passed = set(self._switches[self.main.branch + 1 : self._landing(self.main) + 1])

        def drop(control: float) -> float:
            below, above = (self.curve.error(self.optimal(control * f)) for f in (0.9999, 1.0001))
            return abs(below - above)

        return passed.pop() if len(passed) == 1 else max(passed, key=drop)

    @property
    def threshold_spinodal(self) -> float:
        """Where the good branch first exists."""
        return self.curve.strength(self.stable[self._landing(self.main)].low) if self.jumps else math.nan

    @property
    def threshold_instability(self) -> float:
        """Where zero overlap stops being stable."""
        return self.curve.strength(self._onset)

    @property
    def other_thresholds_amp(self) -> list[float]:
        """AMP's other transitions, in the order in which it meets them."""
        return [self.curve.strength(end.strength) for end in self.jumps if end != self.main]

    @property
    def other_thresholds_it(self) -> list[float]:
        """The other transitions of the Bayes-optimal error, in the same order."""
        found = {self._switches[end.branch + 1] for end in self.spinodals} if self.jumps else set()
        return sorted(found - {self.threshold_it}, key=self.curve.strength)

    def reached(self, control: float) -> float:
        """The fixed point that AMP reaches from an uninformed start, nudged off a symmetric one."""
        strength = self.curve.strength(control)
        return self._solve(self._first(strength), strength)

    def informed(self, control: float) -> float:
        """The fixed point that AMP reaches if it starts at the teacher."""
        strength = self.curve.strength(control)
        return self._solve(self._present(strength)[-1], strength)

    def optimal(self, control: float) -> float:
        """The fixed point of largest free entropy."""
        strength = self.curve.strength(control)
        return self._solve(self._best(strength), strength)

    def phase(self, control: float) -> Phase:
        """`hard` where AMP misses the optimum; elsewhere `easy` past the main jump, `impossible` before it.

        Without a jump it is `smooth`, or `impossible` for as long as the overlap stays zero.
        """
        strength = self.curve.strength(control)
        if self._best(strength) is not self._first(strength):
            return "hard"
        if self.jumps:
            return (
                "easy" if strength > self.main.strength or self.reached(control) == math.inf else "impossible"
            )
        beyond_ceiling = self.spinodals or self._limit < math.inf
        return "impossible" if beyond_ceiling or self._first(strength).t[0] == -math.inf else "smooth"

    def errors_across(self, end: Spinodal) -> tuple[float, float]:
        """AMP's errors just before and just after the jump at `end`."""
        after = self._solve(self.stable[self._landing(end)], end.strength)
        return self.curve.error(end.t), self.curve.error(after)

    def transition(self, target_mse: float) -> Transition:
        """What a sweep along the control should look for, if its runs stop at `target_mse`."""
        if not self.jumps:
            return Transition("none", status=None, rising=self.curve.rising)
        end, (before, after) = self.main, self.errors_across(self.main)
        if before <= target_mse:
            end = self._crossing(target_mse) or end
        found = Transition(self._kind(end), self.curve.strength(end.strength), rising=self.curve.rising)
        # Runs of finite size scatter about the good branch, so it has to clear the target by a margin.
        if after <= target_mse / 10 or before <= target_mse:
            return replace(found, status=Status.RECOVERED)
        # With several jumps the errors form more than two clusters, so the cut has to be given.
        cut = Criterion(observable="mse", below=self.cut(target_mse)) if self.jumps[1:] else None
        return replace(found, status=None, criterion=cut)

    def cut(self, target_mse: float) -> float:
        """An error that separates the two sides of the main jump, and that runs reach before they stop."""
        return max(math.sqrt(math.prod(self.errors_across(self.main))), target_mse)

    def _kind(self, end: Spinodal) -> Literal["spinodal", "slow", "continuous"]:
        if end.t == math.inf:
            return "continuous"
        # From a symmetric start some runs stick near zero overlap, so the threshold converges slowly in N.
        return "slow" if self.curve.symmetric else "spinodal"

    def _crossing(self, error: float) -> Spinodal | None:
        """The point at which AMP gets below `error`, if that is measurably before the main jump."""
        grid = self.curve.grid()
        first, last = grid[0], self.main.t if math.isfinite(self.main.t) else grid[-1]
        if not self.curve.error(first) > error >= self.curve.error(last):
            return None
        t = root(lambda t: error - self.curve.error(t), first, last)
        passed = [Spinodal(math.inf, self._strength(t), -1), *(end for end in self.jumps if end.t < t)]
        top = max(passed, key=lambda end: end.strength)
        return top if top.strength < (1 - 1e-3) * self.main.strength else None

    def _landing(self, end: Spinodal) -> int:
        """The index of the branch to which AMP jumps from `end`."""
        last = len(self.stable) - 1
        return next((k for k in range(end.branch + 1, last) if self.stable[k].high > end.strength), last)

    @cached_property
    def _switches(self) -> list[float]:
        """For each branch past a spinodal, the control from which the optimum is on it or on a later one."""
        count, start = len(self.stable), self.spinodals[0].branch + 1
        takeovers = [self._takeover(k) if k >= start else 0.0 for k in range(count)]
        return [self.curve.strength(min(takeovers[k:])) for k in range(count)]

    def _takeover(self, index: int) -> float:
        """The strength above which a branch has more free entropy than all earlier ones, or infinity."""
        earlier, branch = self.stable[:index], self.stable[index]
        top = min(max(rival.high for rival in earlier), branch.high)
        if top <= branch.low or (branch.t[0] == math.inf and self._free_entropy(branch, 2 * top) == math.inf):
            return branch.low

        def lead(strength: float) -> float:
            rivals = (self._free_entropy(b, strength) for b in earlier if b.low < strength <= b.high)
            return self._free_entropy(branch, strength) - max(rivals)

        if top == branch.high and lead(top) < 0:
            return math.inf
        return root(lead, branch.low or 1e-18 * top, top, tolerance=1e-30, relative=1e-10)

    def _first(self, strength: float) -> Branch:
        return next(branch for branch in self.stable if strength <= branch.high)

    def _present(self, strength: float) -> list[Branch]:
        return [b for b in self.stable if b.low < strength <= b.high] or [self._first(strength)]

    def _best(self, strength: float) -> Branch:
        present = self._present(strength)
        return max(present, key=lambda b: self._free_entropy(b, strength)) if present[1:] else present[0]

    def _free_entropy(self, branch: Branch, strength: float) -> float:
        return self.curve.free_entropy(self._solve(branch, strength), self.curve.strength(strength))

    def _strength(self, t: float) -> float:
        return float(_strengths(self.curve, np.array([t]))[0])

    def _invert(self, branch: Branch, strength: float) -> float:
        """The t on `branch` at `strength`."""
        if len(branch.t) == 1:
            return float(branch.t[0])
        if strength >= branch.high == self._limit:
            return math.inf
        known = dict(zip(branch.t, branch.strength, strict=True))

        def excess(t: float) -> float:
            return math.log((known.get(t) or self._strength(t)) / strength)

        index = int(np.searchsorted(branch.strength, strength))
        if index == 0:
            return rising_root(excess, branch.t[0], 1.0) if branch.low == 0 else float(branch.t[0])
        if index < len(branch.t):
            return root(excess, branch.t[index - 1], branch.t[index])
        return rising_root(excess, branch.t[-1], 1.0) if branch.high == math.inf else float(branch.t[-1])


@lru_cache(maxsize=1024)
def branches(curve: FixedPoints) -> Branches:
    """The branches of `curve`. It is traced once, so a sweep along the control costs one root a point."""
    return Branches(curve)


def _strengths(curve: FixedPoints, t: Array) -> Array:
    control = curve.control(t)
    return np.minimum(control if curve.rising else 1 / control, curve.ceiling)


def _sample(curve: FixedPoints) -> tuple[Array, Array]:
    """Values of t that show every turn of the curve, and the strength at each."""
    t = curve.grid()
    strength = _strengths(curve, t)
    # Under a tiny noise the final rise comes after the end of the grid.
    while curve.strength(curve.limit) == math.inf and len(t) < 2000:
        if strength[-1] >= min((1 + 1e-4) * strength[:-1].max(), curve.ceiling):
            break
        more = t[-1] + (t[-1] - t[-2]) * np.arange(1, 17)
        t, strength = np.r_[t, more], np.r_[strength, _strengths(curve, more)]
    if not np.all(np.isfinite(strength) & (strength > 0)):
        raise FloatingPointError(f"the curve of fixed points of {curve} is not finite and positive")
    # Near a critical point a loop fits between two samples, and shows only as a dip of the slope.
    slope = np.diff(np.log(strength)) / np.diff(t)
    sides = np.stack([slope[:-2], slope[2:]]) * np.sign(slope[1:-1])
    here = np.abs(slope[1:-1])
    dips = np.flatnonzero((here < sides.min(0)) & (2 * here < sides.max(0)) & (sides.min(0) > 100 * _RIPPLE))
    if dips.size:
        more = np.concatenate([np.linspace(t[i], t[i + 3], 33)[1:-1] for i in dips])
        t, order = np.unique(np.r_[t, more], return_index=True)
        strength = np.r_[strength, _strengths(curve, more)][order]
    return t, strength


def _turns(strength: Array) -> list[int]:
    """The indices of both ends and, between them, of the alternating maxima and minima."""
    level = np.log(strength).tolist()
    turns, extreme, direction = [0], 0, 0
    for index, value in enumerate(level):
        change = value - level[extreme]
        if change * direction > 0:
            extreme = index
        elif abs(change) > _RIPPLE:
            turns += [extreme] if direction else []
            extreme, direction = index, 1 if change > 0 else -1
    return [*turns, len(level) - 1]
