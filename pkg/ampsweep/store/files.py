"""Stores and tables on disk."""

from pathlib import Path

import dask
import pandas as pd
import xarray as xr


def write_zarr(dataset: xr.Dataset, path: Path) -> None:
    """Write a new store. Nothing may be at `path` yet."""
    # Only this format opens without a warning. One chunk at a time bounds the memory.
    with dask.config.set(scheduler="synchronous"):
        dataset.to_zarr(path, zarr_format=2, consolidated=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    def as_text(cell: object) -> object:
        """A spreadsheet would take these for formulas."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    table.map(as_text).to_csv(path, index=False)
