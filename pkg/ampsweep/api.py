"""The Python interface: a study's keys in, labelled datasets out. No file outlasts the process."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import xarray as xr

from ampsweep.analysis.predictions import refuse_auto
from ampsweep.core.errors import StudyError
from ampsweep.core.protocol import Status
from ampsweep.core.scratch import reserving_heap, reusing_memory
from ampsweep.core.study import Study
from ampsweep.core.threads import one_thread
from ampsweep.schema.frozen import freeze, process_folder
from ampsweep.schema.resolve import resolve
from ampsweep.schema.stored import study_of
from ampsweep.store import theory

if TYPE_CHECKING:
    from distributed import Client


def predict(**keys: Any) -> xr.Dataset:
    """Compute the theory of a study, for N → ∞.

    Parameters
    ----------
    **keys
        The keys of a study, each a value, a list or a range. `N` and the control (`alpha` or `beta`) may be
        left out.

    Returns
    -------
    xarray.Dataset
        What `theory.zarr` holds. Without values for the control it has the thresholds only.
    """
    with _frozen(resolve(keys, theory_only=True)) as study:
        refuse_auto(study)
        return theory.to_dataset(study)


def simulate(*, client: "Client | None" = None, **keys: Any) -> xr.Dataset:
    """Make the runs of a study. Its input files and plugins are read as they are when the call begins.

    Parameters
    ----------
    client
        A Dask client whose workers make the runs. By default they are made in this process, on one thread.
    **keys
        The keys of a study, each a value, a list or a range.

    Returns
    -------
    xarray.Dataset
        What `runs.zarr` holds. Large traces that are mostly padding are Dask arrays.
    """
    from ampsweep.store import runs
    from ampsweep.sweep import campaign, driver, memory
    from ampsweep.sweep.ledger import Ledger

    study = resolve(keys)
    if (count := study.count() * study.options.seeds) * memory.RESULT_BYTES > memory.available():
        raise StudyError(f"the results of {count:,} runs do not fit in this machine's memory: lower `seeds`")
    # The copies stay, for `fit_thresholds` and for the next call with the same files.
    with _frozen(study, keep=bool(study.input_files)) as study, ExitStack() as stack:
        pool: driver.Pool
        if client is None:
            memory.refuse_oversize(study, memory.available())
            pool = driver.ThisProcess()
        else:
            from ampsweep.sweep.cluster import DaskPool
            from ampsweep.sweep.shipping import shipped

            stack.enter_context(shipped(client, [study.path(name) for name in study.input_files]))
            pool = DaskPool(client)
        ledger, campaigns = Ledger(), campaign.campaigns(study)
        sweep = driver.Driver(ledger)
        # A search that chooses its own sizes seldom goes beyond the default here.
        largest = max((int(size) for size in study.values("N") if size), default=2**16)
        with one_thread(), reusing_memory(), reserving_heap(largest):
            sweep.ask(one.rounds(ledger) for one in campaigns)
            sweep.run(pool)
            tables = {one.curve.identity: one.table(ledger) for one in campaigns}
            failed = [
                text for one in tables.values() for text in one["message"][one["status"] == Status.ERROR]
            ]
            if failed and len(failed) == sum(map(len, tables.values())):
                warnings.warn(f"every run ended in `error`; the first says: {failed[0]}", stacklevel=2)
            return runs.to_dataset(study, tables, quick=True)


def fit_thresholds(runs: xr.Dataset, **options: Any) -> xr.Dataset:
    """Fit the thresholds of some runs, and judge them against theory.

    Parameters
    ----------
    runs
        What `simulate` returns, an opened `runs.zarr`, or a selection of either. Theory uses the input files
        as they were during the runs. If neither they nor their spectra can be had, this raises `StudyError`.
    **options
        A `criterion`, `precision` or `control` to replace the study's. A store never runs code by itself, so
        name the study's `plugins` again unless they are loaded. They must be those that made the runs.

    Returns
    -------
    xarray.Dataset
        What `thresholds.zarr` holds.
    """
    from ampsweep.store import thresholds

    with TemporaryDirectory(prefix="ampsweep-") as scratch:
        study = study_of(runs, options, Path(scratch))
        with one_thread():
            return thresholds.to_dataset(study, runs, rejudge=bool(options.keys() & {"criterion", "control"}))


@contextmanager
def _frozen(study: Study, keep: bool = False) -> Iterator[Study]:
    """`study`, reading temporary copies of its input files. With `keep`, they last as long as the process."""
    with TemporaryDirectory(prefix="ampsweep-") as scratch:
        study = freeze(study, process_folder() if keep else Path(scratch))
        study.confirm()
        try:
            yield study
        except StudyError as error:
            for name, copy in study.copies.items():  # The user knows a file by its own name.
                error.args = (str(error).replace(str(copy), name),)
            raise
        study.confirm()
