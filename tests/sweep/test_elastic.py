"""An elastic cluster on a stand-in for Grid Engine. The test itself plays the workers of a job."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from distributed import Event, Worker

from ampsweep import StudyError
from ampsweep.sweep import elastic
from support.workspace import until

# Jobs are numbered from 1. Each has a folder with its script, and a file in queue/ while it is listed.
COMMANDS = {
    "qsub": 'for n in $(seq 99); do mkdir $n && break; done; cp "$1" $n/script; touch queue/$n; echo $n',
    "qstat": "echo job-ID; ls queue",
    "qdel": 'rm queue/"$1"',
}
SITE = {"jobqueue.sge.interface": "lo", "jobqueue.sge.job-extra-directives": ["-A physics"]}


@pytest.fixture
def pool(tmp_path, monkeypatch):
    (tmp_path / "queue").mkdir()
    for name, command in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{command}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("_LISTING_SECONDS", "_SURPLUS_SECONDS", "_TENDING_SECONDS"):
        monkeypatch.setattr(elastic, name, 0)
    with dask.config.set(SITE), elastic.elastic("sge", 3, 2, 1000, 60, tmp_path) as pool:
        yield pool


def queue():
    return sorted(int(job.name) for job in Path("queue").iterdir())


def tend_until(pool, tasks, expected):
    until(lambda: pool.tend(tasks) or queue() == expected, 30)


def connect(pool, job, stack):
    """Start both workers of `job`, in this process."""
    cluster = pool.client.cluster
    name = until(lambda: [name for name, one in dict(cluster.workers).items() if one.job_id == str(job)])[0]

    async def start(number):
        options = {"security": cluster.security, "host": "127.0.0.1", "dashboard_address": None}
        return await Worker(cluster.scheduler_address, name=f"{name}-{number}", nthreads=1, **options)

    workers = [cluster.sync(start, number) for number in range(2)]
    for worker in workers:
        stack.callback(cluster.sync, worker.close)
    return [worker.address for worker in workers]


def test_the_sites_directives_are_added_to_the_cores_and_memory(pool, tmp_path):
    script = (tmp_path / "1" / "script").read_text().splitlines()
    assert {"#$ -A physics", "#$ -pe smp 2", "#$ -l mem_free=501M"} <= set(script)


def test_a_job_that_dies_before_it_connects_is_replaced_but_not_forever(pool):
    for job in (1, 2):
        Path(f"queue/{job}").unlink()
        tend_until(pool, 1, [job + 1])
    Path("queue/3").unlink()
    with pytest.raises(StudyError, match="before they connect"):
        tend_until(pool, 1, None)


def test_only_jobs_without_a_busy_worker_are_given_up(pool):
    tend_until(pool, 100, [1, 2, 3])
    with ExitStack() as stack:
        held = [
            pool.client.submit(Event(f"job {job}", pool.client).wait, workers=connect(pool, job, stack)[:1])
            for job in (1, 2)
        ]
        for job in (1, 2):
            stack.callback(Event(f"job {job}", pool.client).set)
        until(lambda: sum(map(len, pool.client.processing().values())) == 2)
        # Two tasks would fit in one job, and half of the workers are idle.
        tend_until(pool, 2, [1, 2])
        for _ in range(5):
            time.sleep(0.05)
            pool.tend(2)
        assert queue() == [1, 2]
        Event("job 1", pool.client).set()
        assert held[0].result(30)
        tend_until(pool, 1, [2])
        assert not held[1].done()
