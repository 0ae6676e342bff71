"""Evaluate stored fits. `row` is the table of thresholds, selected down to one curve."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ampsweep.analysis.laws import decay


def master_curve(z: ArrayLike) -> np.ndarray:
    """The chance of success against the scaling variable."""
    return ndtr(np.asarray(z, float))


def success_curve(row: xr.Dataset, values: ArrayLike, size: int) -> np.ndarray:
    """The fitted chance of success at one size."""
    at = row.sel(N=size) if "N" in row.dims else row
    return master_curve(_sign(row) * (np.asarray(values) - float(at["midpoint"])) / float(at["width"]))


def midpoint_law(row: xr.Dataset, sizes: ArrayLike) -> np.ndarray:
    """The fitted midpoint at any size, infinity included."""
    return float(row["threshold"]) + float(row["shift_scale"]) * decay(sizes, float(row["shift_exponent"]))


def collapse(row: xr.Dataset, values: ArrayLike, size: int) -> np.ndarray:
    """The scaling variable. If the finite-size law holds, success is `master_curve` of it at every size."""
    width = float(row["width_scale"]) * float(size) ** -float(row["width_exponent"])
    return _sign(row) * (np.asarray(values) - midpoint_law(row, size)) / width


def _sign(row: xr.Dataset) -> float:
    return 2 * float(row["rising"]) - 1
