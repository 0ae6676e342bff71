"""Dask workers that come and go as the jobs of a batch scheduler."""

import os
import shlex
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import dask_jobqueue
from distributed import Client

from ampsweep.core.threads import VARIABLES
from ampsweep.sweep.cluster import LOOPBACK, SETTINGS, DaskPool

# A job has ended if its workers are gone for this long: a worker that crashes is back sooner.
_GONE_SECONDS = 15
_NOTICE_SECONDS = 120


@contextmanager
def elastic(
    queue: str, jobs: int, workers: int, megabytes: int, minutes: int, folder: os.PathLike[str]
) -> Iterator[DaskPool]:
    """Up to `jobs` batch jobs of `workers` each. The queue, account and network come from Dask's config."""
    exports = [f"export {name}=1" for name in VARIABLES] + [
        f"export DASK_{name.upper().replace('.', '__').replace('-', '_')}='{value}'"
        for name, value in SETTINGS.items()
    ]

    def configured(name: str) -> Any:
        return dask.config.get(f"jobqueue.{queue}.{name}", None)

    enter = f"cd {shlex.quote(str(Path.cwd()))}"  # PBS starts a job in the home folder.
    site: dict[str, Any] = {}
    if queue == "sge":  # Dask asks Grid Engine for neither cores nor memory, as sites name them differently.
        site["job_extra_directives"] = configured("job-extra-directives") or [f"-pe smp {workers}"]
        site["resource_spec"] = configured("resource-spec") or f"mem_free={megabytes // workers + 1}M"
    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        dask.config.set(SETTINGS),
        # Dask would leave the removal of its keys to the garbage collector.
        tempfile.TemporaryDirectory(prefix="keys-", dir=folder) as keys,
        getattr(dask_jobqueue, f"{queue.upper()}Cluster")(
            n_workers=workers,  # The first job goes in now, so that a refusal is raised and not just logged.
            cores=workers,
            processes=workers,
            memory=f"{megabytes}MB",
            walltime=f"{minutes // 60:02}:{minutes % 60:02}" + ("" if queue == "lsf" else ":00"),
            security=True,
            shared_temp_directory=keys,
            log_directory=os.fspath(folder),
            scheduler_options=(configured("scheduler-options") or {}) | quiet,
            job_script_prologue=[*(configured("job-script-prologue") or ()), enter, *exports],
            worker_extra_args=[
                *(configured("worker-extra-args") or ()),
                *("--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"),
            ],
            silence_logs="error",
            **site,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        _replacing_jobs(cluster, folder),
    ):
        cluster.adapt(minimum_jobs=1, maximum_jobs=jobs, target_duration="1s", wait_count=30)
        yield DaskPool(client, jobs * workers)


@contextmanager
def _replacing_jobs(cluster: Any, logs: os.PathLike[str]) -> Iterator[None]:
    """Dask keeps counting on a job that has ended, as at its wall time, and so never asks for another."""
    stop = threading.Event()

    def watch() -> None:
        seen: dict[str, float] = {}
        busy = time.monotonic()
        while not stop.wait(0.5):
            now = time.monotonic()
            # Workers are named as "SLURMCluster-job-number", or without the number if a job has one.
            running = {"-".join(name.split("-")[:2]): now for name in cluster.observed}
            seen, busy = seen | running, now if running else busy
            for job in [job for job, last in seen.items() if now > last + _GONE_SECONDS]:
                cluster.sync(cluster.scale_down, [job])
                del seen[job]
            if now > busy + _NOTICE_SECONDS:
                print(f"Waiting for workers. If their jobs have left the queue, see {logs}.", file=sys.stderr)
                busy = float("inf")

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
