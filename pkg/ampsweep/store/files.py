"""Stores and tables on disk."""

from pathlib import Path

import dask
import pandas as pd
import xarray as xr

from ampsweep.core.errors import StudyError
from ampsweep.store.metadata import FORMAT_VERSION


def write_zarr(dataset: xr.Dataset, path: Path) -> None:
    """Write a new store. Nothing may be at `path` yet."""
    # Only this format opens without a warning. One chunk at a time bounds the memory.
    with dask.config.set(scheduler="synchronous"):
        dataset.to_zarr(path, zarr_format=2, consolidated=True)


def open_zarr(path: Path) -> xr.Dataset:
    dataset = xr.open_zarr(path)
    if dataset.attrs["format_version"] > FORMAT_VERSION:
        raise StudyError(f"{path} was written by a newer ampsweep; upgrade to read it")
    return dataset


def write_csv(table: pd.DataFrame, path: Path) -> None:
    def as_text(cell: object) -> object:
        """A spreadsheet would take these for formulas."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    table.map(as_text).to_csv(path, index=False)
