"""Dask workers: started on this machine, or already running."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker, LocalCluster

from ampsweep.core.threads import VARIABLES
from ampsweep.sweep import worker
from ampsweep.sweep.batch import Batch, Work
from ampsweep.sweep.driver import Pool, WorkerLost

LOOPBACK = "127.0.0.1"
SETTINGS = {
    # Dask's HTTP servers ask for no credentials, so they serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The driver retries, since it can tell which run is to blame.
    "distributed.scheduler.allowed-failures": 0,
    # A run holds its memory to the end: there is nothing to spill, and a paused worker would never resume.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "1h",
}


class DaskPool(Pool):
    def __init__(self, client: Client, most_workers: int = 0, all_bytes: float = 0) -> None:
        """`most_workers` is the size that the cluster has or may grow to, or 0 to ask the scheduler.

        `all_bytes` is the memory that the workers of a local cluster share.
        """
        self.client, self._most, self._all_bytes = client, most_workers, all_bytes

    def size(self) -> int:
        return self._most or max(1, self.client.scheduler_info(n_workers=0)["total_threads"])

    def submit_alone(self, task: list[Work]) -> Future[list[Batch]]:
        if self._most < 2 or not self._all_bytes:
            return self.submit(task)
        # With all the memory, so that the outcome does not depend on the number of workers.
        with local(1, self._all_bytes) as spare:
            future = spare.submit(task)
            wait([future])
        return future

    def submit(self, task: list[Work]) -> Future[list[Batch]]:
        # Pickled here, because Dask would send a plugin's classes by name and not by value.
        remote = self.client.submit(worker.work, cloudpickle.dumps(task), pure=False)
        future: Future[list[Batch]] = Future()
        # This callback also holds `remote`, which Dask would otherwise forget.
        future.add_done_callback(lambda _: remote.release())
        remote.add_done_callback(lambda done: _relay(done, future))
        return future


def _relay(remote: Any, future: Future[list[Batch]]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(remote.result())
        except KilledWorker:
            future.set_exception(WorkerLost("the run killed its worker: it crashed or exhausted its memory"))
        except BaseException as error:
            future.set_exception(error)


@contextmanager
def local(workers: int, memory: float) -> Iterator[DaskPool]:
    """Worker processes on this machine that share `memory` bytes, behind TLS and on loopback only."""
    address = f"{LOOPBACK}:0"
    with (
        dask.config.set(SETTINGS | {"distributed.nanny.pre-spawn-environ": dict.fromkeys(VARIABLES, 1)}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            preload=[worker.__name__],
            memory_limit=int(memory / workers),
            host=LOOPBACK,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": address},
            worker_dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield DaskPool(client, workers, memory)


@contextmanager
def existing(address: str) -> Iterator[DaskPool]:
    """The user's own scheduler, by its address or its scheduler file. TLS follows Dask's config."""
    where: dict[str, Any] = {"address": address} if "://" in address else {"scheduler_file": address}
    with Client(**where, set_as_default=False) as client:
        if not client.nthreads():
            print(f"Waiting for {address} to get workers.", file=sys.stderr)
        yield DaskPool(client)
