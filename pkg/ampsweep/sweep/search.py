"""Choose a curve's control values, seed counts and sizes, round by round.

The search first locates the transition at each size, smallest first. Then each round adds a fixed share of
the cost so far, where it narrows the interval most. Rounds follow from results and the cost model alone.
`precision` and the budget only decide where their sequence ends, so a tighter precision reuses every run.
"""

import math
from collections import Counter
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ampsweep.analysis import verdict
from ampsweep.analysis.clusters import steepest_drop
from ampsweep.analysis.criterion import lacks_cut, obstacle, sharp_step, success
from ampsweep.analysis.estimate import Flaw, estimate
from ampsweep.analysis.expectation import expected
from ampsweep.analysis.probit import best_cut
from ampsweep.core.study import Curve, Request
from ampsweep.sweep.search_allocation import allocate
from ampsweep.sweep.search_lattice import Lattice

# Runs to add, by (size, value).
Round = dict[tuple[int, float], int]

# Where N is left out. Powers of two suit every fast transform.
_FIRST_SIZES, _SIZE_RATIO = (256, 1024, 4096), 4
_LARGEST_SIZE, _LARGEST_BYTES = 2**20, 1e9
# Offsets from a midpoint, in widths: to locate a success curve, and to sharpen its midpoint.
_WIDE, _NARROW = np.array([-1.6, -0.8, 0, 0.8, 1.6]), np.array([-0.6, 0, 0.6])
# A size is given up after so many rounds of locating it.
_PATIENCE = 12
# With this many runs on the steepest drop and no two clusters, a size is too small to show them.
_CLUSTER_RUNS = 100
# A scan stays within this distance of its start, on the control's unbounded scale, and this factor in cost.
_REACH, _DEARER = 15, 30
# A round adds this share of the cost so far. Once it would take over `_LONG` seconds, as little as half of
# it will do, since the last round overshoots the precision.
_GROWTH, _LONG = 0.3, 8.0


class _Effort(NamedTuple):
    """How a size is located."""

    # At each point of a round.
    seeds: int
    # The midpoint and the width must be known to this share of the width.
    error: float


# A size that is opened later is costly, and the others already give its width.
_FIRST, _LATER = _Effort(8, 0.33), _Effort(4, 0.6)


def search(curve: Curve) -> Generator[list[Request], pd.DataFrame, None]:
    """Yield rounds of requests. Each is answered with all the runs requested so far."""
    left = verdict.budget(curve.study)
    state = _Search(curve)
    for wanted in state.rounds():
        if not (granted := _within(wanted, left)):
            return
        left -= sum(granted.values())
        state.asked.update(granted)
        state.learn((yield [Request(value, size, state.asked[size, value]) for size, value in granted]))


def _within(wanted: Round, left: int) -> Round:
    """Scale a round down to `left` runs."""
    counts = np.array(list(wanted.values()), int)
    if counts.sum() > left:
        counts = np.diff(np.cumsum(counts) * left // counts.sum(), prepend=0)
    return {point: int(count) for point, count in zip(wanted, counts, strict=True) if count}


class _Search:
    def __init__(self, curve: Curve) -> None:
        self.curve, self.lattice = curve, Lattice(curve)
        self.given = sorted(int(size) for size in curve.study.values("N"))  # type: ignore[arg-type]
        self.asked: Counter[tuple[int, float]] = Counter()
        # Theory only suggests where to look first.
        theory, key = expected(curve).theory, self.lattice.scale.key
        self.start = theory if key.low < theory < key.high else key.stand_in
        # For each size that has been tried: its first values, and the rounds spent on locating it.
        self.opening: dict[int, list[float]] = {}
        self.attempts: Counter[int] = Counter()
        self.learn(pd.DataFrame({"value": [], "N": [], "seed": [], "status": []}))

    def learn(self, runs: pd.DataFrame) -> None:
        if expected(self.curve).kind != "none":
            self.runs = runs.assign(success=success(self.curve, runs))
            self.result = estimate(self.curve, self.runs)

    def rounds(self) -> Iterator[Round]:
        if expected(self.curve).kind == "none":
            yield self._survey()
            return
        # A probe of `growth` is short, and tells as much for its cost at a large size as at a small one.
        first = _SIZE_RATIO if expected(self.curve).kind == "stability" else 1
        for size in self.given or [first * size for size in _FIRST_SIZES]:
            yield from self._locate(size)
        # Small sizes may be too far from the limit to show the transition.
        while (
            self._fitted
            and len(self._fitted) + len(self.result.left_behind) < 3
            and len(self.opening) < 5
            and (larger := self._next_size())
        ):
            yield from self._locate(larger)

        precision = self.curve.study.options.precision
        while True:
            # Sizes that defy the law are left behind, and larger ones take their place.
            while self.result.left_behind and self.result.too_few and (larger := self._replacement()):
                yield from self._locate(larger, _LATER)
            # Midpoints that do not yet show the law may do so with more runs, or at a larger size.
            doubtful = self.result.limit and not self.result.asymptotic
            if not self._can_narrow() or self.result.half_width <= precision / (2 if doubtful else 1):
                return
            hopeful = self.result.unknown < self.result.half_width / 2 and max(self.opening) in self._fitted
            larger = self._next_size() if hopeful else None
            if not larger and self.result.exhausted and self.result.outlook > precision:
                return
            yield from self._narrow(larger)
            # New runs can move a midpoint out of the range that has been tried.
            for size in self.result.flaws:
                yield from self._locate(size)

    @property
    def _fitted(self) -> list[int]:
        return [] if self.result.fit is None else self.result.fit.size.tolist()

    def _replacement(self) -> int | None:
        return self._next_size() if max(self.opening) in self._fitted else None

    def _can_narrow(self) -> bool:
        enough = len(self._fitted) >= (1 if len(self.given) == 1 else self.result.law.least_sizes)
        return enough and math.isfinite(self.result.unknown) and not obstacle(self.curve, self.runs)

    def _survey(self) -> Round:
        """Without a sharp threshold there is nothing to home in on: spread values for the error curve."""
        values = self.lattice.scale.around(self.start, np.linspace(-1.5, 1.5, 9).tolist())
        sizes, seeds = self.given or _FIRST_SIZES[1:], self.curve.study.options.seeds
        return {(size, value): seeds for size in sizes for value in self.lattice.near(values, size)}

    def _locate(self, size: int, effort: _Effort = _FIRST) -> Iterator[Round]:
        while self.attempts[size] < _PATIENCE and (values := self._probes(size, effort.error)):
            self.attempts[size] += 1
            self.opening.setdefault(size, values)
            yield {(size, value): effort.seeds for value in values}
        self.opening.setdefault(size, [])

    def _probes(self, size: int, error: float) -> list[float]:
        """Where to look next for the transition at this size. Nowhere, once it is found or cannot be."""
        here, result = self.runs[self.runs["N"] == size], self.result
        if here.empty:
            return self._around(size, _WIDE) if result.fit else self._first_probes(size)
        if lacks_cut(self.curve, self.runs):
            return self._toward_clusters(here, size)
        here = here.dropna(subset="success")
        if result.fit and size in self._fitted:
            index = self._fitted.index(size)
            midpoint, width = result.guess(size)
            margin = min(midpoint - here["value"].min(), here["value"].max() - midpoint)
            sharp = result.fit.error[index] < error * width and result.fit.width_error[index] < error
            return [] if sharp and margin > width / 2 else self._around(size, _WIDE)
        if here.empty or result.flaws[size] in (Flaw.NOT_MONOTONE, Flaw.TOO_SMALL):
            return []
        if sharp_step(self.curve, here):
            return []
        if result.flaws[size] in (Flaw.SEPARATED, Flaw.NO_TREND):
            low, high = self._bracket(here)
            return self.lattice.near(np.linspace(low, high, 5).tolist(), size)
        upward = result.rising == (result.flaws[size] is not Flaw.TOO_FEW_FAILURES)
        return self._beyond(size, upward) or self._beyond(size, not upward)

    def _toward_clusters(self, here: pd.DataFrame, size: int) -> list[float]:
        """Two clusters show best where the error drops fastest. Only one at an edge, or none, leads out."""
        drop = steepest_drop(here, expected(self.curve).observable, self.lattice.scale.position)
        if not drop:
            return self._beyond(size, False) + self._beyond(size, True)
        if here["value"].between(*drop).sum() >= _CLUSTER_RUNS:
            return []
        values = self.lattice.near(np.linspace(drop[0], drop[1], 5).tolist(), size)
        for upward, edge in enumerate(here["value"].agg(["min", "max"])):
            values += self._beyond(size, bool(upward))[:: 1 if upward else -1][:1] if edge in drop else []
        return values

    def _first_probes(self, size: int) -> list[float]:
        centre, known = self.start, self.runs.dropna(subset="success")
        if known["success"].nunique() == 2:
            centre = sum(self._bracket(known)) / 2
        around = self.lattice.scale.around
        values = self.lattice.near(around(centre, [-0.3, -0.15, 0, 0.15, 0.3]), size)
        # The model may be unable to run near the centre.
        return values if len(values) > 1 else self.lattice.near(around(centre, [*range(-4, 5)]), size)

    def _bracket(self, runs: pd.DataFrame) -> tuple[float, float]:
        sign = 1 if self.result.rising else -1
        low, high = best_cut(sign * runs["value"].to_numpy(), runs["success"].to_numpy() > 0)
        return sign * low, sign * high

    def _beyond(self, size: int, upward: bool) -> list[float]:
        """New values past one end of those tried, four times as far from the first."""
        scale = self.lattice.scale
        tried = sorted(value for at, value in self.asked if at == size)
        edge = tried[-1 if upward else 0]
        origin = sum(scale.position(value) for value in self.opening[size]) / len(self.opening[size])
        span = max(abs(scale.position(edge) - origin), 0.005) * (1 if upward else -1)
        steps = [span * share for share in (0, 0.5, 1, 2, 3)]
        room = _REACH - abs(scale.position(edge) - scale.position(self.start))
        steps = [step for step in steps if abs(step) < room]
        return [
            value
            for value in self.lattice.near(scale.around(edge, steps), size)
            if (value > edge if upward else value < edge)
            and self._seconds(value, size) < _DEARER * self._seconds(self.opening[size][-1], size)
        ]

    def _around(self, size: int, offsets: np.ndarray) -> list[float]:
        midpoint, width = self.result.guess(size)
        return self.lattice.near((midpoint + width * offsets).tolist(), size)

    def _seconds(self, value: float, size: int) -> float:
        cost = self.lattice.cost(value, size)
        return cost.seconds if cost else math.inf

    def _next_size(self) -> int | None:
        """The size to open next, if the search may choose sizes and it fits in memory."""
        size = _SIZE_RATIO * max(self.opening)
        if self.given or size > _LARGEST_SIZE:
            return None
        costs = [self.lattice.cost(value, size) for value in self._around(size, _NARROW)]
        return size if any(cost and cost.bytes <= _LARGEST_BYTES for cost in costs) else None

    def _narrow(self, larger: int | None) -> Iterator[Round]:
        """More runs at the sizes so far, or the first at a `larger` one if that is the better buy."""
        values = {size: self._around(size, _NARROW) for size in self._fitted}
        if not all(values.values()):
            yield {}
            return
        seconds = {size: self._seconds_around(size) for size in self._fitted}
        spent = sum(count * self._seconds(value, size) for (size, value), count in self.asked.items())
        if larger and self._pays(larger, seconds, spent):
            yield from self._locate(larger, _LATER)
            return
        runs = allocate(self.result, seconds, np.clip(_LONG, _GROWTH * spent / 2, _GROWTH * spent)).runs
        yield {
            (size, value): math.ceil(runs[size] / len(values[size]))
            for size in runs
            for value in values[size]
        }

    def _pays(self, larger: int, seconds: dict[int, float], spent: float) -> bool:
        """Whether a new size beats the present ones, over at least as much again as has been spent."""
        entry, each = _LATER.seeds * len(_WIDE), self._seconds_around(larger)
        if entry * each > 2 * spent:
            return False
        time = max(spent, entry * each)
        rival = allocate(self.result, seconds | {larger: each}, time, entry).variance
        # A leap in cost may overshoot the precision by far, so it has to promise more.
        bar = 0.9 if entry * each < 2 * _GROWTH * spent else 0.7
        return rival < bar * allocate(self.result, seconds, time).variance

    def _seconds_around(self, size: int) -> float:
        return float(np.mean([self._seconds(value, size) for value in self._around(size, _NARROW)]))
