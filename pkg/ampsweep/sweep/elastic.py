"""Dask workers that come and go as the jobs of a batch scheduler."""

import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import dask_jobqueue
from distributed import Client, Security

from ampsweep.core.errors import StudyError
from ampsweep.core.threads import VARIABLES
from ampsweep.sweep import worker
from ampsweep.sweep.cluster import LOOPBACK, SETTINGS, DaskPool

# Each lists the jobs that are queued or running, one to a line that starts with the job's number.
_LISTINGS = {"slurm": "squeue --me --noheader --format=%i", "pbs": "qstat", "sge": "qstat", "lsf": "bjobs"}
_LISTING_SECONDS = 20
_TENDING_SECONDS = 1
# A job has ended if its workers are gone for this long: a worker that crashes is back sooner.
_GONE_SECONDS = 15
# Jobs are given up only after there have been too many for this long.
_SURPLUS_SECONDS = 30
_NOTICE_SECONDS = 120
# The sweep stops when, this many times in a row, jobs have ended and no worker has connected.
_MOST_FALSE_STARTS = 3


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
        directives = site["job_extra_directives"] = list(configured("job-extra-directives") or ())
        given = " ".join([*directives, f"-l {configured('resource-spec')}"])
        if "-pe" not in given.split():
            directives.append(f"-pe smp {workers}")
        if not re.search(r"(mem\w*|h_rss|h_data|virtual_free)=", given):
            directives.append(f"-l mem_free={megabytes // workers + 1}M")
    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        dask.config.set(SETTINGS),
        _credentials(folder) as security,
        getattr(dask_jobqueue, f"{queue.upper()}Cluster")(
            n_workers=workers,  # The first job goes in now, so that a refusal is raised and not just logged.
            cores=workers,
            processes=workers,
            memory=f"{megabytes}MB",
            walltime=f"{minutes // 60:02}:{minutes % 60:02}" + ("" if queue == "lsf" else ":00"),
            security=security,
            log_directory=os.fspath(folder),
            scheduler_options=(configured("scheduler-options") or {}) | quiet,
            job_script_prologue=[*(configured("job-script-prologue") or ()), enter, *exports],
            worker_extra_args=[
                *(configured("worker-extra-args") or ()),
                *("--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", "--preload", worker.__name__),
            ],
            silence_logs="error",
            **site,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield ElasticPool(client, queue, jobs, workers, folder)


@contextmanager
def _credentials(folder: os.PathLike[str]) -> Iterator[Security]:
    """TLS credentials for one cluster, in a private file. Dask would leave their removal to the collector."""
    made = Security.temporary()
    with tempfile.NamedTemporaryFile("w", prefix="credentials-", suffix=".pem", dir=folder) as file:
        file.write(f"{made.tls_worker_key}{made.tls_worker_cert}")
        file.flush()
        # Relative, because Dask does not quote it in the job's script.
        path = os.path.relpath(file.name)
        roles = ("client", "scheduler", "worker")
        files = {f"tls_{role}_{kind}": path for role in roles for kind in ("cert", "key")}
        yield Security(require_encryption=True, tls_ca_file=path, **files)


class ElasticPool(DaskPool):
    """Keeps as many batch jobs as the tasks can use.

    Dask's own `adapt` reasons about single workers. It cancels a whole job to be rid of one idle worker,
    and counts forever on a job that has ended.
    """

    def __init__(self, client: Client, queue: str, jobs: int, workers: int, logs: os.PathLike[str]) -> None:
        super().__init__(client, jobs * workers)
        self._cluster: Any = client.cluster
        self._queue, self._jobs, self._workers, self._logs = queue, jobs, workers, logs
        # When each job last had a worker connected.
        self._seen: dict[str, float] = {}
        self._tended = self._listed = self._all_needed = self._served = time.monotonic()
        self._false_starts = 0

    def tend(self, tasks: int) -> None:
        now, cluster = time.monotonic(), self._cluster
        if now < self._tended + _TENDING_SECONDS:
            return
        self._tended = now
        # Workers are named as "SLURMCluster-job-number", or without the number if a job has only one.
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        job_of = {address: "-".join(about["name"].split("-")[:2]) for address, about in workers.items()}
        self._seen |= dict.fromkeys(job_of.values(), now)
        if job_of:
            self._served, self._false_starts = now, 0
        elif now > self._served + _NOTICE_SECONDS:
            print(f"Waiting for workers. Their logs will be in {self._logs}.", file=sys.stderr)
            self._served = math.inf

        leaving = self._ended(now)
        alive = [job for job in cluster.worker_spec if job not in leaving]
        wanted = min(max(1, math.ceil(tasks / self._workers)), self._jobs)
        if wanted >= len(alive):
            self._all_needed = now
        elif now > self._all_needed + _SURPLUS_SECONDS:
            busy = {job_of.get(address) for address, held in self.client.processing().items() if held}
            # Jobs that are still queued go first, the youngest of them before the others.
            idle = sorted((job for job in reversed(alive) if job not in busy), key=self._seen.__contains__)
            leaving += idle[: len(alive) - wanted]
            if retiring := [address for address, job in job_of.items() if job in leaving]:
                self.client.retire_workers(retiring)
        if leaving:
            cluster.sync(cluster.scale_down, leaving)
            # Dask may give a new job the name of one that has left.
            self._seen = {job: last for job, last in self._seen.items() if job not in leaving}
        if wanted > len(cluster.worker_spec):
            cluster.scale(jobs=wanted)

    def _ended(self, now: float) -> list[str]:
        """Jobs whose workers are gone, as at the wall time, or that left the queue before any connected."""
        jobs = dict(self._cluster.workers)
        ended = [job for job in self._cluster.worker_spec if now > self._seen.get(job, now) + _GONE_SECONDS]
        if (unseen := jobs.keys() - self._seen.keys()) and now > self._listed + _LISTING_SECONDS:
            self._listed = now
            queued = _queued(self._queue)
            if dead := [job for job in unseen if queued is not None and jobs[job].job_id not in queued]:
                ended += dead
                self._false_starts += 1
        if self._false_starts >= _MOST_FALSE_STARTS:
            raise StudyError(
                f"the workers' jobs keep ending before they connect; see the logs in {self._logs}"
            )
        return ended


def _queued(queue: str) -> set[str] | None:
    """The numbers of the jobs that are queued or running, or None if the scheduler does not answer."""
    try:
        listing = subprocess.run(_LISTINGS[queue].split(), capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    # LSF may report an empty queue as a failure.
    if listing.returncode and "No unfinished job" not in listing.stderr:
        return None
    return set(re.findall(r"^ *(\d+)", listing.stdout, re.MULTILINE))
