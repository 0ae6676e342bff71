"""The thresholds of stored runs, as a dataset and as a table."""

import pandas as pd
import xarray as xr

from ampsweep.analysis.criterion import success
from ampsweep.analysis.thresholds import TABLE, thresholds
from ampsweep.core.study import Study
from ampsweep.store import metadata
from ampsweep.store.runs import to_tables


def to_dataset(study: Study, runs: xr.Dataset, rejudge: bool = False) -> xr.Dataset:
    """With `rejudge`, the study's criterion replaces the `success` that `runs` holds."""
    tables = to_tables(study, runs)
    if rejudge:
        for curve in study.curves:
            tables[curve.identity]["success"] = success(curve, tables[curve.identity])
    fitted = thresholds(study, tables)
    coords = metadata.coordinates(study, without=() if study.control in fitted.dims else [study.control])
    if "N" in fitted.dims:
        coords["N"] = xr.Variable("N", fitted["N"].to_numpy(), {"long_name": study.keys["N"].doc})
    inherited = {name: value for name, value in runs.attrs.items() if name != "inputs"}
    return fitted.assign_coords(coords).assign_attrs(inherited | metadata.attributes(study))


def to_table(fitted: xr.Dataset) -> pd.DataFrame:
    """The N → ∞ results, a row for each curve: the swept keys, the results, then the other keys."""
    results = fitted[list(TABLE)].compute()
    swept = list(results["threshold"].dims)
    others = [name for name in results.coords if name not in swept]
    table = results.expand_dims("row").to_dataframe(["row", *swept]).reset_index()
    return table[[*swept, *TABLE, *others]]
