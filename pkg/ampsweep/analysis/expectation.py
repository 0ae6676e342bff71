"""What theory expects of a curve, along the study's own control and for its own criterion."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import pandas as pd
from scipy.optimize import brentq

from ampsweep.analysis.scale import Scale
from ampsweep.core.errors import StudyError
from ampsweep.core.options import Criterion
from ampsweep.core.protocol import Model, Status
from ampsweep.core.study import Curve

# Positive where theory predicts success, negative where it predicts failure, NaN where it is silent.
Margin = Callable[[float], float]

# How far from its start a scan looks, in the control's unbounded coordinate. Noise spans many decades.
_REACH = (0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15)


@dataclass(frozen=True)
class Expected:
    """Like `Transition`. `kind` may also be "crossing" (a smooth curve passes a cut) or "unknown"."""

    kind: str
    theory: float
    status: Status | None
    observable: str
    rising: bool
    criterion: Criterion | None


@lru_cache(maxsize=4096)
def expected(curve: Curve) -> Expected:
    own = _transition(curve, None) if curve.study.control == curve.model().control else _along_control(curve)
    if own.kind == "none" and _silent(curve, own.observable):
        # Theory is silent, which does not mean that there is no transition.
        own = replace(own, kind="unknown", status=Status.RECOVERED)
    criterion = curve.study.options.criterion
    if criterion is None or criterion == own.criterion:
        return own
    if isinstance(criterion, str):
        return _without_growth(own) if criterion == own.status else own
    if criterion.observable != "growth":
        own = _without_growth(own)
    if criterion.observable not in curve.model().predicted or _withheld(curve):
        return replace(own, kind="unknown", theory=math.nan, criterion=criterion)
    return _for_criterion(curve, replace(own, criterion=criterion), criterion)


def expected_of(curve: Curve, runs: pd.DataFrame) -> Expected:
    """The same for given runs. Those of a store without `growth` keep the `success` stored with them."""
    older = "growth" not in runs and runs["success"].notna().any()
    return _without_growth(expected(curve)) if older else expected(curve)


def searched(curve: Curve, value: float, size: int) -> Model:
    """The model whose runs a search makes. One that asks only for `growth` needs no whole runs."""
    model, criterion = curve.model(value, size), expected(curve).criterion
    return model.as_probe() if criterion and criterion.observable == "growth" else model


def _without_growth(own: Expected) -> Expected:
    """A loss of stability that is judged by how runs end. One eigenvalue decides that, so the law is slow."""
    return replace(own, kind="slow", criterion=None) if own.kind == "stability" else own


def predicted(curve: Curve, value: float, observable: str) -> float:
    """The theory's value of one variable at one point."""
    try:
        # A trace can take far longer than the one number that is wanted.
        return float(replace(curve.model(value), traces=False).predict().get(observable, math.nan))
    except (StudyError, ArithmeticError):
        return math.nan


def predicted_at_size(curve: Curve, value: float, size: int, observable: str) -> float:
    """The same at the point that was really simulated, as at M/N in place of α."""
    try:
        model = curve.model(curve.model(value, size).realised(curve.study.control, value), size)
        rounded: dict[str, Any] = {
            model.control: model.realised(model.control, getattr(model, model.control))
        }
        return float(replace(model, **rounded).predict().get(observable, math.nan))
    except StudyError:
        return math.nan


def _silent(curve: Curve, observable: str) -> bool:
    """Whether theory predicts the observable nowhere on the curve."""
    scale = Scale(curve.study.keys[curve.study.control])
    values = _grid(curve) or scale.around(_start(curve), [0, -0.75, 0.75, -1.5, 1.5])
    return all(math.isnan(predicted(curve, value, observable)) for value in values)


def _withheld(curve: Curve) -> bool:
    """Whether the model knows how its runs succeed, yet declines to say where: they stray from its theory."""
    there = _transition(curve, None if curve.study.control == curve.model().control else _start(curve))
    return there.kind != "none" and there.status is not None and math.isnan(there.theory)


def _transition(curve: Curve, value: float | None) -> Expected:
    return Expected(**vars(curve.model(value).transition()))


def _along_control(curve: Curve) -> Expected:
    """Where the model's own threshold, as a function of the control, passes the value that is held fixed."""
    study = curve.study
    held = float({**study.defaults, **study.fixed, **curve.labels}[curve.model().control])  # type: ignore[arg-type]

    @cache
    def margin(value: float) -> float:
        try:
            there = _transition(curve, value)
        except StudyError:
            return math.nan
        return (held - there.theory) * (1 if there.rising else -1)

    if crossing := _crossing(curve, margin, _start(curve)):
        return replace(_transition(curve, crossing[0]), theory=crossing[0], rising=crossing[1])
    seen = [_transition(curve, value) for value in _grid(curve) or [None]]  # type: ignore[list-item]
    if any(there.status is None for there in seen) and any(math.isfinite(there.theory) for there in seen):
        return replace(seen[0], kind="none", theory=math.nan, status=None)
    return replace(seen[len(seen) // 2], theory=math.nan)


def _for_criterion(curve: Curve, own: Expected, criterion: Criterion) -> Expected:
    @cache
    def margin(value: float) -> float:
        level = predicted(curve, value, criterion.observable)
        return criterion.below - level if criterion.below is not None else level - criterion.above  # type: ignore[operator]

    start = _start(curve)
    if math.isfinite(own.theory):
        start, step = own.theory, 1e-4 * abs(own.theory)
        if margin(start - step) * margin(start + step) < 0:
            return replace(own, rising=margin(start + step) > 0)
    if crossing := _crossing(curve, margin, start):
        # Away from the model's own transition the observable may pass the cut smoothly, or jump over it.
        root, step = crossing[0], 1e-5 * abs(crossing[0])
        near, far = (abs(margin(root + reach) - margin(root - reach)) for reach in (step, 10 * step))
        smooth = "stability" if criterion.observable == "growth" else "crossing"
        kind = smooth if near < far / 2 else "unknown"
        return replace(own, kind=kind, theory=root, rising=crossing[1])
    return replace(own, kind="unknown", theory=math.nan)


def _grid(curve: Curve) -> list[float]:
    return sorted(curve.study.values(curve.study.control))  # type: ignore[arg-type]


def _start(curve: Curve) -> float:
    grid = _grid(curve)
    return grid[len(grid) // 2] if grid else curve.study.keys[curve.study.control].stand_in


def _crossing(curve: Curve, margin: Margin, start: float) -> tuple[float, bool] | None:
    """The change of sign in the study's grid, or else nearest to `start`, and whether it is upward."""
    key, grid = curve.study.keys[curve.study.control], _grid(curve)
    if key.type is not float:
        return None
    scale = Scale(key)
    brackets = [(low, high) for low, high in itertools.pairwise(grid[:: len(grid) // 12 + 1] + grid[-1:])]
    for near, far in itertools.pairwise((0, *_REACH)):
        brackets += [tuple(scale.around(start, steps)) for steps in ([-far, -near], [near, far])]  # type: ignore[misc]
    for bracket in brackets:
        low, high = _predicted_part(margin, *bracket)
        if margin(low) * margin(high) <= 0 and margin(low) != margin(high):
            return brentq(margin, low, high, xtol=1e-14, rtol=1e-7), margin(high) > margin(low)
    return None


def _predicted_part(margin: Margin, low: float, high: float) -> tuple[float, float]:
    """Shrink a bracket that has theory at one end only, as where a line of transitions ends."""
    if math.isnan(margin(low)) == math.isnan(margin(high)):
        return low, high
    anchor, outside = (high, low) if math.isnan(margin(low)) else (low, high)
    inside = anchor
    for _ in range(10):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if math.isnan(margin(middle)) else (middle, outside)
        if margin(inside) * margin(anchor) < 0:
            break
    return min(anchor, inside), max(anchor, inside)
