"""The solver for state evolution on a vector of order parameters.

A model supplies its equations, and this module does three things with them:

- **Iterate.** `iterates` applies the update again and again. `trace` cuts the sequence where a run would
  stop, and `settle` follows it to its end.
- **Solve.** `fixed_point` finds a fixed point from a guess, whether or not it is stable.
- **Follow.** `TracedCurve` follows the fixed points as a control such as α changes, round every fold.
  `Branches` reads the thresholds and phases off that curve.

The last two work best on the logarithms of the order parameters, which vary over many decades.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ampsweep.models.branches import FixedPoints
from ampsweep.numerics.continuation import Path, broyden
from ampsweep.numerics.jit import Array
from ampsweep.numerics.roots import rising_root

S = TypeVar("S")

# The most iterations without a budget. Only within about 1e-6 of a spinodal are more needed.
LONGEST = 10_000


@dataclass(frozen=True)
class Stop:
    """How a study ends and records its runs. `max_iterations` is None unless the study sets it."""

    target_mse: float = 1e-8
    max_iterations: int | None = None
    traces: bool = False


def iterates(update: Callable[[S], S], state: S) -> Iterator[S]:
    """update(state), update(update(state)), and so on without end."""
    while True:
        state = update(state)
        yield state


def trace(errors: Iterable[float], stop: Stop) -> Array:
    """The errors until one meets the target, stops changing or overflows, or the budget is spent."""
    kept: list[float] = []
    for error in islice(errors, stop.max_iterations or LONGEST):
        kept.append(error)
        # Three values are compared, because two can agree by chance where the error turns round.
        settled = len(kept) > 2 and max(kept[-3:]) - min(kept[-3:]) <= 1e-10 * error
        if settled or not stop.target_mse <= error < math.inf:
            break
    return np.array(kept)


def settle(states: Iterable[S], order_parameters: Callable[[S], Iterable[float]], enough: float = 0.0) -> S:
    """The state at which an iteration comes to rest.

    Parameters
    ----------
    states
        The state after each iteration.
    order_parameters
        Gives the non-negative numbers of a state that must stop changing, with the error first.
    enough
        The iteration also ends if the error falls to this value, or is not finite.

    Returns
    -------
    The first state whose order parameters change by less than 1e-9 of their size. If they keep oscillating
    or `LONGEST` steps have passed, 1e-5 is accepted. Otherwise `FloatingPointError` is raised.
    """
    previous: Any = math.nan
    move: Any = 0.0
    reversals = 0
    for state in islice(states, LONGEST):
        now = np.fromiter(order_parameters(state), float)
        if not enough < now[0] < math.inf:
            return state
        # The change is relative, except that an order parameter far below the error counts as zero.
        last_move, move, previous = move, (now - previous) / (now + 1e-5 * now[0]), now
        reversals += np.min(move * last_move) < -1e-6
        if np.abs(move).max() < 1e-9 or reversals > 60:
            break
    if np.abs(move).max() < 1e-5:
        return state
    raise FloatingPointError("state evolution does not settle")


def fixed_point(update: Callable[[Array], Array], guess: Array, tolerance: float = 1e-9) -> Array:
    """A point u near `guess` with |update(u) − u| below `tolerance`, or as small as quadrature allows.

    The first step is a plain iteration, and the next ones are Broyden's, so a few updates are enough. If no
    such point is found, `FloatingPointError` is raised.
    """
    return broyden(lambda u: update(u) - u, guess, -np.eye(len(guess)), tolerance=tolerance)


class Evaluation(Protocol):
    """One update of state evolution from a point. A model adds whatever else it wants to read off it."""

    @property
    def residual(self) -> Array:
        """The change of the order parameters, which is zero at a fixed point."""

    @property
    def control(self) -> float:
        """The value of the control, such as α, that belongs to the point."""

    @property
    def error(self) -> float:
        """The mean squared error."""


E = TypeVar("E", bound=Evaluation)


class TracedCurve(FixedPoints, Generic[E]):
    """The fixed points of a state evolution as a control changes. The parameter t is the curve's length.

    A point has one entry more than `evaluate` has equations. In general it is the logarithm of the control
    followed by the order parameters u, and the residual is update(u, control) − u. Where one equation can be
    solved for the control, as m̂ = αG can for α, leave out that equation and the control's entry.

    Parameters
    ----------
    start
        A guess of the least informed fixed point. Its first entry must rise as the error falls. If the curve
        cannot be followed from there, `FloatingPointError` is raised.
    effort
        `difference`, `shortest` and `most_steps`, as for `Path`.
    """

    def __init__(self, start: Array, **effort: Any) -> None:
        self._evaluated = lru_cache(maxsize=4096)(lambda *point: self.evaluate(np.array(point)))
        self.point = lru_cache(maxsize=2048)(lambda t: self.path(t))
        self.path = Path(lambda point: self.state(point).residual, start, self.stride, self.done, **effort)

    @abstractmethod
    def evaluate(self, point: Array) -> E:
        """One update from `point`. It raises `FloatingPointError` where the equations have no value."""

    @abstractmethod
    def stride(self, point: Array) -> Array | float:
        """The most that each entry may change in a step from `point`, so that no fold is skipped."""

    @abstractmethod
    def done(self, point: Array) -> bool:
        """Whether the curve ends at `point`."""

    def state(self, point: Array) -> E:
        """`evaluate`, with a cache."""
        return self._evaluated(*point)

    def at(self, t: float) -> E:
        """The fixed point at `t`."""
        return self.state(self.point(t))

    @property
    def symmetric(self) -> bool:
        return False

    @property
    def limit(self) -> float:
        return math.inf

    def grid(self) -> Array:
        return self.path.t

    def control(self, t: Array) -> Array:
        return np.array([self.at(one).control for one in t])

    def error(self, t: float) -> float:
        return 0.0 if t == math.inf else self.at(t).error


def budget_threshold(errors: Callable[[float], Iterable[float]], stop: Stop, unlimited: float) -> float:
    """The α, or other control that lowers the error, above which the target is met within the budget.

    Parameters
    ----------
    errors
        Gives the error after each iteration at a given α.
    stop
        The target and the budget.
    unlimited
        The threshold without a budget. The search starts 1% above it.

    Returns
    -------
    The threshold, or NaN if the target is met nowhere near `unlimited`.
    """

    def margin(log_alpha: float) -> float:
        path = trace(errors(math.exp(log_alpha)), stop)
        gap = math.log(stop.target_mse / min(max(path[-1], 1e-300), 1e300))
        # Where the target is met early, the unused iterations are added so that the margin keeps rising.
        return gap if gap <= 0 else min(gap, 1.0) + (stop.max_iterations or LONGEST) - len(path)

    return math.exp(rising_root(margin, math.log(unlimited) + 0.01, 0.02, reach=25, tolerance=1e-9))
