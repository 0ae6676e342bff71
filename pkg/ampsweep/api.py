"""The Python interface: a study's keys in, labelled datasets out. Nothing here writes a file."""

from typing import TYPE_CHECKING, Any

import xarray as xr

from ampsweep.analysis.predictions import refuse_auto
from ampsweep.core.errors import StudyError
from ampsweep.core.threads import one_thread
from ampsweep.schema.resolve import resolve
from ampsweep.schema.stored import study_of
from ampsweep.store import theory

if TYPE_CHECKING:
    from distributed import Client


def predict(**keys: Any) -> xr.Dataset:
    """The theory of a study, as in `theory.zarr`. Without `alpha` or `beta` it has thresholds only."""
    study = resolve(keys, theory_only=True)
    refuse_auto(study)
    return theory.to_dataset(study)


def simulate(*, client: "Client | None" = None, **keys: Any) -> xr.Dataset:
    """The runs of a study, as in `runs.zarr`: in this process, or on the workers of a Dask `client`."""
    from ampsweep.store import runs
    from ampsweep.sweep import campaign, driver, memory
    from ampsweep.sweep.ledger import Ledger

    study = resolve(keys)
    if (count := study.count() * study.options.seeds) * memory.RESULT_BYTES > memory.available():
        raise StudyError(f"the results of {count:,} runs do not fit in this machine's memory: lower `seeds`")
    pool: driver.Pool
    if client is None:
        memory.refuse_oversize(study, memory.available())
        pool = driver.ThisProcess()
    else:
        from ampsweep.sweep.cluster import DaskPool

        pool = DaskPool(client)
    ledger, campaigns = Ledger(), campaign.campaigns(study)
    sweep = driver.Driver(ledger)
    with one_thread():
        sweep.ask(one.rounds(ledger) for one in campaigns)
        sweep.run(pool)
        return runs.to_dataset(study, {one.curve.identity: one.table(ledger) for one in campaigns})


def fit_thresholds(runs: xr.Dataset, **options: Any) -> xr.Dataset:
    """The thresholds and verdicts of `runs`, or of a selection of them, as in `thresholds.zarr`.

    `options` replace the study's: `criterion`, `precision` or `control`. A store never runs code by itself,
    so name the study's `plugins` again unless they are loaded.
    """
    from ampsweep.store import thresholds

    study = study_of(runs, options)
    with one_thread():
        return thresholds.to_dataset(study, runs, rejudge=bool(options.keys() & {"criterion", "control"}))
