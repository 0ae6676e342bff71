"""Differences between the thresholds of curves, with intervals: which ensembles share a threshold?"""

import itertools
import math

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from ampsweep.analysis.estimate import Z95
from ampsweep.analysis.verdict import LEVEL
from ampsweep.core.errors import StudyError

_COLUMNS = [
    "first",
    "second",
    "difference",
    "difference_low",
    "difference_high",
    "difference_theory",
    "p_value",
]


def differences(table: xr.Dataset, along: str = "ensemble") -> pd.DataFrame:
    """A row for each pair of distinct curves that differ only in the key `along`.

    Each 95% interval treats its two curves as independent, and combines the arms of their intervals
    in quadrature (Zou and Donner 2008). Curves that share teachers, as two algorithms do, err together,
    so for them it is on the wide side. The pairs share the level at which they `differ`, as curves do.
    """
    dims = [str(name) for name in table["threshold"].dims]
    if along not in dims:
        raise StudyError(
            f"The study does not sweep `{along}`. Its curves differ in: {', '.join(dims) or 'nothing'}."
        )
    others = [name for name in dims if name != along]
    names = ["threshold", "threshold_low", "threshold_high", "threshold_theory", "curve"]
    curves = table[names].to_dataframe(dim_order=[*others, along]).reset_index().to_dict("records")
    rows, seen = [], set()
    for _, group in itertools.groupby(curves, lambda curve: [curve[name] for name in others]):
        for first, second in itertools.combinations(group, 2):
            pair = frozenset((first["curve"], second["curve"]))
            if len(pair) == 2 and pair not in seen:
                seen.add(pair)
                rows.append(
                    [*(first[name] for name in [*others, along]), second[along], *_compare(first, second)]
                )
    pairs = pd.DataFrame(rows, columns=[*others, *_COLUMNS])
    p_value = pairs["p_value"].to_numpy(float)
    rules = [p_value >= LEVEL, p_value * len(pairs) < LEVEL]
    return pairs.assign(verdict=np.select(rules, ["compatible", "differ"], "inconclusive"))


def _compare(first: dict, second: dict) -> tuple[float, float, float, float, float]:
    def arm(curve: dict, end: str) -> float:
        return curve[f"threshold_{end}"] - curve["threshold"]

    difference = first["threshold"] - second["threshold"]
    low = difference - math.hypot(arm(first, "low"), arm(second, "high"))
    high = difference + math.hypot(arm(first, "high"), arm(second, "low"))
    p_value = 2 * ndtr(-Z95 * difference / (difference - (low if difference > 0 else high)))
    return difference, low, high, first["threshold_theory"] - second["threshold_theory"], p_value
