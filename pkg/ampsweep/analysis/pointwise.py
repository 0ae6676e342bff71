"""Compare an error curve that has no sharp threshold with theory, point by point."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc, stdtr, stdtrit

from ampsweep.analysis.expectation import expected, predicted_at_size
from ampsweep.analysis.verdict import LEVEL, Verdict, significance
from ampsweep.core.protocol import Status
from ampsweep.core.study import Curve

# The finite-size bias that a mean may have, in standard deviations of one run. A regular bias falls as 1/N
# and the deviation as N^−1/2, so the allowance vanishes as N grows, yet more slowly than the bias.
_BIAS = 0.5
# The relative error of the theory's own numbers.
_ROUNDING = 1e-5
# `agrees` needs every point to tell theory from a value that is off by this share.
_RESOLUTION = 0.3
# A point is not judged if a larger share of its runs has no value.
_MISSING = 0.05
# A mean that rests on fewer wrong entries than this, over all its runs, has no normal error.
_RARE = 30


def compare(curve: Curve, runs: pd.DataFrame) -> pd.DataFrame:
    """`mean`, `sem`, `theory`, `p_value` and `verdict`, indexed by N and value."""
    name = expected(curve).observable
    level = runs[name].where(np.isfinite(runs[name])) if name in runs else pd.Series(np.nan, runs.index)
    where = [runs["N"], runs["value"]]
    points = level.groupby(where).agg(["mean", "std", "sem", "count", "size"])
    points["theory"] = [predicted_at_size(curve, value, size, name) for size, value in points.index]
    points["diverged"] = (runs["status"] == Status.DIVERGED).groupby(where).sum()

    # Bonferroni's correction makes each level hold for all the points of one size together.
    tests = runs["value"].nunique()
    error = stdtrit(points["count"] - 1, 1 - 0.025 / tests) * points["sem"]
    # A run that stops as `recovered` stands for any smaller error.
    stopped = level.where(runs["status"] == Status.RECOVERED, 0).groupby(where).max()
    allowance = _BIAS * points["std"] + _ROUNDING * points["theory"].abs() + stopped
    miss, tolerance = points["mean"] - points["theory"], error + allowance
    judged = tolerance.notna() & (points["count"] >= (1 - _MISSING) * points["size"])
    # The exponentially small error of a discrete signal comes from rare entries, which most samples lack.
    events = points["theory"] * points.index.get_level_values("N") * points["count"]
    rare = (miss < 0) & (events < _RARE) & (points["std"] > points["mean"] / 2)
    recovered = (runs["status"] == Status.RECOVERED).groupby(where).all()
    runaway, diverged = np.isinf(points["theory"]), points["diverged"] / points["size"]
    converged = (runs["status"] == Status.CONVERGED).groupby(where).all()

    excess = (miss.abs() - allowance).clip(lower=0)
    of_mean = 2 * stdtr(points["count"] - 1, -(excess / points["sem"]).where(excess > 0, 0))
    excused = (tests * of_mean < LEVEL) & (rare | _closing_in(miss, error))
    # Correct theory allows a share `_MISSING` of the runs to contradict it as to divergence.
    contrary = points["size"].where(runaway, points["diverged"])
    of_count = pd.Series(bdtrc(contrary - 1, points["size"], _MISSING), points.index)
    by_count = (runaway & converged) | (np.isfinite(points["theory"]) & (diverged > 0.5))
    by_mean = np.isfinite(points["theory"]) & judged & (diverged == 0) & ~excused
    points["p_value"] = (tests * of_count.where(by_count, of_mean.where(by_mean))).clip(upper=1)
    points["doubtful"] = points["p_value"] < LEVEL
    points["coarse"] = (
        (tests * of_mean >= LEVEL) & ~recovered & (tolerance > _RESOLUTION * points["theory"].abs())
    )
    rules = [
        (points["theory"].isna(), Verdict.NO_THEORY),
        (points["p_value"] < significance(curve.study), Verdict.DISAGREES),
        # Otherwise it is inconclusive, since a run may be given up before its error has run away.
        (runaway & (diverged >= 1 - _MISSING), Verdict.AGREES),
        (by_mean & ~points["doubtful"] & ~points["coarse"], Verdict.AGREES),
    ]
    conditions, verdicts = zip(*rules, strict=True)
    points["verdict"] = np.select(conditions, verdicts, Verdict.INCONCLUSIVE)
    return points


def p_value(points: pd.DataFrame) -> float:
    """The curve's p-value: the smallest at its largest size, or NaN if no point there could be tested."""
    return points.loc[points.index.get_level_values("N").max(), "p_value"].min()


def _closing_in(miss: pd.Series, error: pd.Series) -> np.ndarray:
    """Whether a miss shrinks significantly between neighbouring sizes, at least as fast as N^−1/3."""
    table = pd.DataFrame({"miss": miss, "error": error, "size": miss.index.get_level_values("N")})
    small = table.groupby(level="value").shift(1)
    shrinks = small["miss"].abs() - table["miss"].abs() > np.hypot(small["error"], table["error"]) / 2
    ratio = (small["size"] / table["size"]) ** (1 / 3)
    fast = table["miss"].abs() <= ratio * (small["miss"].abs() + small["error"]) + table["error"]
    closing = shrinks & fast
    return closing.groupby(level="value").transform("last").to_numpy()


def judge(curve: Curve, points: pd.DataFrame) -> tuple[Verdict, str]:
    """The curve's verdict, from its largest size."""
    name, control = expected(curve).observable, curve.study.control
    lead = "There is no sharp threshold"
    if points["theory"].isna().all():
        return Verdict.NO_THEORY, f"{lead}, and theory does not predict `{name}`."
    missing, total = (points["size"] - points["count"]).sum(), points["size"].sum()
    size = points.index.get_level_values("N").max()
    points = points.loc[size]
    verdicts, finite, diverged = points["verdict"], np.isfinite(points["theory"]), points["diverged"]

    def at(chosen: pd.Series) -> str:
        return f"`{control}` = " + ", ".join(f"{value:g}" for value in points.index[chosen])

    notes = [f"{missing} of {total} runs ended in `error` or have no `{name}`."] if missing else []
    if diverged.any():
        notes.append(f"{diverged.sum()} of {points['size'].sum()} runs diverged, at {at(diverged > 0)}.")
    if (silent := verdicts == Verdict.NO_THEORY).any():
        notes.append(f"Theory has no prediction at {at(silent)}.")

    undecided = verdicts == Verdict.INCONCLUSIVE
    plain = undecided & finite & (diverged == 0)
    doubts = {
        "theory has the error run away, and only some runs or none did": undecided & ~finite,
        "theory has a finite error, and some runs diverged": undecided & finite & (diverged > 0),
        f"it is compatible, but not to ±{_RESOLUTION:.0%}": plain & points["coarse"],
        "it differs, but no more than chance may cause in a study of this size": plain & points["doubtful"],
        "too few runs have a value, the error comes from rare events, or the mean is still moving with N": (
            plain & ~points["coarse"] & ~points["doubtful"]
        ),
    }
    if (wrong := verdicts == Verdict.DISAGREES).any():
        verdict, finding = Verdict.DISAGREES, f"it differs at {at(wrong)}."
    elif undecided.any():
        causes = "; ".join(f"at {at(chosen)} {cause}" for cause, chosen in doubts.items() if chosen.any())
        verdict, finding = Verdict.INCONCLUSIVE, f"{causes}. Add `seeds` or a larger `N`."
    elif silent.all():
        verdict, finding = Verdict.NO_THEORY, "no value can be judged."
    else:
        every = "every predicted value" if silent.any() else "every value"
        verdict, finding = Verdict.AGREES, f"it agrees at {every} of `{control}` ({(~silent).sum()})."
    lead = f"{lead}, so `{name}` is compared with theory point by point at N = {size}"
    return verdict, " ".join([f"{lead}: {finding}", *notes])
