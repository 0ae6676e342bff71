"""Which runs count as a success."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from ampsweep.analysis.clusters import gap
from ampsweep.analysis.expectation import expected, expected_of, predicted
from ampsweep.core.identity import identity
from ampsweep.core.protocol import Status
from ampsweep.core.study import Curve


def success(curve: Curve, runs: pd.DataFrame) -> np.ndarray:
    """1 or 0 for each run; NaN for an `error`, and for a run that cannot answer the criterion."""
    if runs.empty:
        return np.empty(0)
    status, criterion = runs["status"].to_numpy(), expected(curve).criterion
    unknown = (status == Status.ERROR) | _only_probed(curve, runs)
    if criterion:
        level = _column(runs, criterion.observable)
        passed = level < criterion.below if criterion.below is not None else level > criterion.above
        unknown = unknown | _unmeasured(runs, criterion.observable) | _stopped_short(curve, runs)
    elif _by_clusters(curve):
        cut, ended = _cut(curve, runs), np.isin(status, [Status.RECOVERED, Status.DIVERGED])
        passed = np.where(ended, status == Status.RECOVERED, _column(runs, expected(curve).observable) < cut)
        unknown = unknown | (math.isnan(cut) & ~ended)
    else:
        passed = status == _goal(curve)
    return np.where(unknown, np.nan, passed)


def obstacle(curve: Curve, runs: pd.DataFrame) -> str:
    """Why no success curve can be drawn from these runs, or "" if they can."""
    finished, criterion = runs[runs["status"] != Status.ERROR], expected(curve).criterion
    if expected_of(curve, runs) != expected(curve):
        return ""
    ends = runs["value"].agg(["min", "max"]).tolist()
    if ends[0] != ends[1] and identity(curve.model(ends[0])) == identity(curve.model(ends[1])):
        return f"Nothing in this curve's model takes `{curve.study.control}`, so its runs repeat along it."
    if _only_probed(curve, runs).any():
        return "These runs only probed `growth`: run the study again, with whole runs and this `criterion`."
    if criterion is None:
        if lacks_cut(curve, runs):
            return (
                f"The runs' `{expected(curve).observable}` does not fall into two clusters, so no cut "
                f"defines success: widen the range of `{curve.study.control}`, raise `N` or set `criterion`."
            )
        if expected(curve).kind == "unknown" and len(finished) and not finished["success"].any():
            return (
                f"No run ended as `{_goal(curve)}`. If you expect a transition, widen the range of "
                f"`{curve.study.control}` or set `criterion`."
            )
    elif len(finished) and np.isnan(_column(finished, criterion.observable)).all():
        return f"These runs hold no `{criterion.observable}`: choose another observable for `criterion`."
    elif short := _stopped_short(curve, runs).sum():
        return (
            f"{short} runs stopped as `{_goal(curve)}` before their `{criterion.observable}` reached the "
            "cut in `criterion`: raise the cut, or lower the target that stops runs, such as `target_mse`."
        )
    steps = {size: sharp_step(curve, here) for size, here in runs.groupby("N")}
    if steps and all(steps.values()):
        low, high = steps[max(steps)]
        return (
            "Failures and successes are perfectly separated, by a step too sharp to fit: at "
            f"N = {max(steps)} it lies between `{curve.study.control}` = {low:.6g} and {high:.6g}, and every "
            "value that this size can realise between them has been tried. Only a larger `N` narrows it."
        )
    return ""


def lacks_cut(curve: Curve, runs: pd.DataFrame) -> bool:
    """Whether success is the lower of two clusters, and the runs that finished do not show two."""
    wanted = _by_clusters(curve) and expected(curve).criterion is None
    return wanted and (runs["status"] != Status.ERROR).any() and math.isnan(_cut(curve, runs))


def sharp_step(curve: Curve, runs: pd.DataFrame) -> list[float]:
    """The realised values on either side of one size's step, if it is as narrow as rounding allows.

    At most one value between them has both outcomes.
    """
    runs = runs.dropna(subset="success")
    if runs["success"].nunique() < 2:
        return []
    size = int(runs["N"].iloc[0])

    def realised(value: float) -> float:
        return curve.model(value, size).realised(curve.study.control, value)

    by_value = {value: realised(value) for value in runs["value"].unique().tolist()}
    share = runs["success"].groupby(runs["value"].map(by_value)).mean()
    moves = np.flatnonzero(np.diff(share))
    if not 0 < len(moves) <= 2 or {share.iloc[0], share.iloc[-1]} != {0, 1}:
        return []
    step = share.index[moves[0] : moves[-1] + 2].tolist()
    whole = curve.study.keys[curve.study.control].type is int
    middles = [(low + high) // 2 if whole else (low + high) / 2 for low, high in pairwise(step)]
    adjacent = all(realised(middle) in step for middle in middles)
    return [step[0], step[-1]] if adjacent and len(step) <= 3 else []


def _only_probed(curve: Curve, runs: pd.DataFrame) -> np.ndarray:
    """Runs that measured `growth` alone, where success asks for something else."""
    criterion = expected(curve).criterion
    return (runs["status"] == Status.PROBED).to_numpy() & (not criterion or criterion.observable != "growth")


def _goal(curve: Curve) -> Status:
    return expected(curve).status or Status.RECOVERED


def _by_clusters(curve: Curve) -> bool:
    return expected(curve).status is None and expected(curve).kind != "none"


def _cut(curve: Curve, runs: pd.DataFrame) -> float:
    observable = expected(curve).observable
    return gap(runs, observable) if observable in runs else math.nan


def _column(runs: pd.DataFrame, name: str) -> np.ndarray:
    return runs[name].to_numpy(float) if name in runs else np.full(len(runs), np.nan)


def _unmeasured(runs: pd.DataFrame, observable: str) -> np.ndarray:
    """A run that diverged has failed, whatever it could still measure."""
    return np.isnan(_column(runs, observable)) & (runs["status"] != Status.DIVERGED).to_numpy()


def _stopped_short(curve: Curve, runs: pd.DataFrame) -> np.ndarray:
    """Runs whose error was still falling, above the criterion's cut, when they stopped as a success."""
    study, criterion = curve.study, expected(curve).criterion
    assert criterion is not None
    name, cut = criterion.observable, criterion.above if criterion.below is None else criterion.below
    assert cut is not None
    if name == "growth":
        return np.zeros(len(runs), bool)
    short = (runs["status"] == _goal(curve)).to_numpy() & (_column(runs, name) >= cut)
    if name == expected(curve).observable or (name in study.predicted and study.predicted[name].log):
        return short
    # Any other observable was still falling if theory has it below the cut once the signal is recovered.
    values = runs["value"][short].unique() if _goal(curve) is Status.RECOVERED else []
    return short & runs["value"].isin([x for x in values if predicted(curve, x, name) < cut]).to_numpy()
