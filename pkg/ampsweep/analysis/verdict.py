"""Judge a threshold against theory, and say why."""

import math
from collections import defaultdict
from enum import StrEnum

import pandas as pd

from ampsweep.analysis.estimate import Estimate, Flaw
from ampsweep.analysis.expectation import expected
from ampsweep.core.study import Curve, Study

# A curve's budget where the study sets no `max_runs`.
DEFAULT_BUDGET = 200_000
# The chance that a study with correct theory shows any `disagrees` is at most this.
LEVEL = 0.005


class Verdict(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    INCONCLUSIVE = "inconclusive"
    NO_THEORY = "no_theory"


def budget(study: Study) -> int:
    """The most runs that an adaptive search may spend on one curve."""
    if study.options.max_runs is None:
        return DEFAULT_BUDGET
    return study.options.max_runs // len(study.distinct_curves)


def significance(study: Study) -> float:
    """The p-value below which a curve `disagrees`. The curves share `LEVEL` equally (Bonferroni)."""
    return LEVEL / len(study.distinct_curves)


def judge(curve: Curve, runs: pd.DataFrame, result: Estimate, allowed: int) -> tuple[Verdict, str]:
    """The verdict and its reason. `allowed` is the curve's budget of runs."""
    theory, limit = expected(curve).theory, result.limit
    if limit is None:
        verdict, finding = Verdict.INCONCLUSIVE, _without_limit(curve, result)
    elif not result.asymptotic:
        verdict, finding = Verdict.INCONCLUSIVE, _before_onset(result)
    elif not in_range(curve, result):
        verdict = Verdict.INCONCLUSIVE
        finding = (
            f"The extrapolation reaches values that `{curve.study.control}` cannot take, so it gives no "
            "threshold: use a larger `N`, or more runs (`seeds`, or a tighter `precision`)."
        )
    elif math.isnan(theory):
        verdict, finding = Verdict.NO_THEORY, f"The threshold is measured to ±{result.half_width:.2g}."
    else:
        verdict, finding = _compare(curve.study, result, theory)
    notes = [finding, *_flaws(curve, result), _errors(runs, result)]
    spent = len(runs) >= allowed
    if limit is None or result.asymptotic:
        notes += [_fit(result), _ending(curve, runs, result, spent)]
    elif curve.study.adaptive and spent:
        notes.append("The search stopped at `max_runs`: raise it.")
    return conclude(curve, verdict, notes)


def _compare(study: Study, result: Estimate, theory: float) -> tuple[Verdict, str]:
    assert result.limit is not None and result.fit is not None
    limit, p_value = result.limit, result.limit.p_value(theory)
    distance = max(limit.low - theory, theory - limit.high)
    place = f"{distance:.2g} outside" if distance > 0 else "inside"
    lead = f"Theory lies {place} the 95% interval of ±{result.half_width:.2g}"
    if p_value < significance(study):
        if result.left_behind and len(result.fit.size) < 3:
            return (
                Verdict.INCONCLUSIVE,
                f"{lead}, but two sizes cannot show that the law holds: add a larger `N`.",
            )
        return Verdict.DISAGREES, f"{lead}, which chance does not explain."
    if p_value < LEVEL:
        return Verdict.INCONCLUSIVE, (
            f"{lead}. That is rare for one curve, but not for one of {len(study.distinct_curves)}: "
            "more runs (a tighter `precision`, or `seeds`) will tell."
        )
    lead += ", which chance explains" if distance > 0 else ""
    if result.half_width > study.options.precision:
        return Verdict.INCONCLUSIVE, f"{lead}, but the interval's half-width exceeds `precision`."
    return Verdict.AGREES, f"{lead}."


def in_range(curve: Curve, result: Estimate) -> bool:
    """Whether there is an interval, from sizes in the law's range and within the control's bounds."""
    key, limit = curve.study.keys[curve.study.control], result.limit
    return limit is not None and result.asymptotic and key.low <= limit.low and limit.high <= key.high


def conclude(curve: Curve, verdict: Verdict, notes: list[str]) -> tuple[Verdict, str]:
    """Join the notes. Without a prediction the verdict is `no_theory`, whatever the runs show."""
    if math.isnan(expected(curve).theory):
        verdict, notes = Verdict.NO_THEORY, ["There is no predicted threshold to compare with.", *notes]
    return verdict, " ".join(filter(None, notes))


def _without_limit(curve: Curve, result: Estimate) -> str:
    if result.fit is None or math.isinf(result.unknown):
        return "No threshold can be fitted."
    midpoint = (
        f"the finite-size midpoint, {result.fit.midpoint[0]:.5g} ± {result.half_width:.2g} "
        f"at N = {result.fit.size[0]}"
    )
    if len(curve.study.values("N")) == 1:
        return (
            f"With a single N the result is {midpoint}, which differs from the threshold for N → ∞. "
            "To extrapolate, give two or more values of `N`, unless the problem fixes it."
        )
    return f"Extrapolation needs two or more sizes with a fit, and there is only {midpoint}."


def _before_onset(result: Estimate) -> str:
    if result.too_few:
        cause = "this kind of transition approaches its limit slowly"
        cure = "give three or more values of `N` that are large enough for the law"
    elif result.too_far:
        cause, cure = "they still move by many widths from size to size", "add a larger `N`"
    else:
        cause = "they do not yet clearly move toward a limit"
        cure = "add a larger `N`, or more runs (`seeds`, `max_runs` or a tighter `precision`)"
    return f"The midpoints give no threshold, as {cause}: {cure}."


def _flaws(curve: Curve, result: Estimate) -> list[str]:
    control = f"`{curve.study.control}`"
    easier, harder = ("larger", "smaller") if result.rising else ("smaller", "larger")
    missed = "the values miss the transition, as {} runs succeed throughout: add {} values of " + control
    texts = {
        Flaw.ONE_VALUE: f"there is a single value of {control}: give a list, a range or `auto`",
        Flaw.TOO_FEW_SUCCESSES: missed.format("too few", easier),
        Flaw.TOO_FEW_FAILURES: missed.format("too many", harder),
        Flaw.SEPARATED: "failures and successes are perfectly separated, or nearly so: "
        f"add values of {control} between them, or more `seeds`",
        Flaw.NO_TREND: f"success shows no clear trend: widen the range of {control}, or add `seeds`",
        Flaw.NOT_MONOTONE: f"success rises and falls: give a range of {control} that holds one transition",
        Flaw.TOO_SMALL: "the midpoint does not follow the finite-size law yet, and is left out",
    }
    sizes = defaultdict(list)
    for size, flaw in sorted(result.flaws.items()):
        sizes[flaw].append(str(size))
    return [f"At N = {', '.join(names)} {texts[flaw]}." for flaw, names in sizes.items()]


def _errors(runs: pd.DataFrame, result: Estimate) -> str:
    if not (unknown := runs["success"].isna().sum()):
        return ""
    count = f"{unknown} of {len(runs)} runs ended in `error` or have no outcome"
    if result.fit is None or math.isinf(result.unknown):
        return f"{count}: see their `message`."
    return f"{count}; the interval covers their having failed or succeeded."


def _fit(result: Estimate) -> str:
    if result.limit and result.limit.law_p_value < 0.01:
        return (
            f"The midpoints follow the expected finite-size law poorly (p = {result.limit.law_p_value:.1g}), "
            "and the interval is wider for it."
        )
    return ""


def _ending(curve: Curve, runs: pd.DataFrame, result: Estimate, spent: bool) -> str:
    """Why an adaptive search stopped, or what would narrow the interval on a fixed grid."""
    study = curve.study
    complete = result.limit is not None or len(study.values("N")) == 1
    if complete and result.half_width <= study.options.precision:
        return "The search stopped at the requested precision." if study.adaptive else ""
    if study.adaptive and spent:
        return "The search stopped at `max_runs`, short of the precision: raise it."
    if result.limit and result.exhausted and result.outlook > study.options.precision:
        failing = result.unknown > min(study.options.precision, result.half_width / 2)
        cure = "mend the failed runs" if failing else "add a larger `N`"
        return f"More runs at these sizes would not reach the precision: {cure}."
    if study.adaptive:
        tried = f"`{study.control}` from {runs['value'].min():g} to {runs['value'].max():g}"
        return f"The search stopped short of both the precision and `max_runs`, having tried {tried}."
    return f"Add `seeds` or a larger `N`, or set `{study.control}: auto`." if result.limit else ""
