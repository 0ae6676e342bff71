"""The job that runs what is missing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path

from ampsweep.core.errors import StudyError
from ampsweep.pipeline.plan import Plan
from ampsweep.pipeline.progress import Progress
from ampsweep.pipeline.settings import Settings
from ampsweep.sweep import forecast, jobs, memory, parts
from ampsweep.sweep.batch import Work
from ampsweep.sweep.campaign import Campaign, campaigns
from ampsweep.sweep.driver import Driver, Pool
from ampsweep.sweep.ledger import Ledger


def simulate(plan: Plan, number: int, cores: int, megabytes: int) -> None:
    """Run the share of the job with this `number`. `megabytes` is what a batch job was granted."""
    folder, settings, job = plan.folder, plan.settings, plan.job(number)
    curves = campaigns(folder.study)
    share: dict[int, list[jobs.Stretch]] = defaultdict(list)
    for index, stretch in job.share or ((index, None) for index in range(len(curves))):
        share[index] += [stretch] if stretch else []

    with closing(parts.Writer(folder.parts)) as writer:
        ledger, progress = Ledger(parts.read(folder.parts), writer, settings.retry_errors), Progress()
        more_memory_next = job.grows(megabytes, plan.retries, 1e9 * settings.job_gigabytes)
        driver = Driver(ledger, progress.observe, crash_is_error=not more_memory_next)
        if not driver.ask(_rounds(curves[index], stretches, ledger) for index, stretches in share.items()):
            return
        peak = max(work.site.cost.bytes for index in share for work in curves[index].wanted.values())
        if folder.study.adaptive:
            ahead = [load for index in share for load in forecast.loads(index, curves[index], ledger)]
            progress.forecast = sum(load.seconds for load in ahead)
            peak = max([peak, *(load.bytes for load in ahead)])
        granted = 1e6 * megabytes if job.share else memory.available()
        useful = cores if folder.study.adaptive else min(cores, driver.queued_runs)
        with _pool(settings, useful, granted, peak, plan.work) as pool, progress.shown():
            driver.run(pool)
    if driver.left_missing:
        raise StudyError(f"a run killed its worker, perhaps for want of more than {megabytes:,} MB")


def _rounds(campaign: Campaign, stretches: list[jobs.Stretch], ledger: Ledger) -> Iterator[list[Work]]:
    if not stretches:
        return campaign.rounds(ledger)
    works = [Work(campaign.site(size, value), range(start, stop)) for size, value, start, stop in stretches]
    campaign.wanted |= {work.site.place[1:]: work for work in works}
    return iter([[gap for work in works for gap in ledger.missing(work)]])


def _pool(
    settings: Settings, cores: int, granted: float, peak: float, logs: Path
) -> AbstractContextManager[Pool]:
    # Dask takes a second to load, and a finished study needs none.
    from dask.system import CPU_COUNT

    from ampsweep.sweep import cluster

    if settings.workers == "local":
        # Snakemake's `--cores all` does not know a container's CPU quota.
        workers = jobs.workers_within(min(cores, CPU_COUNT), granted, peak)
        return cluster.local(workers, granted - memory.PROCESS_BYTES)
    if settings.workers not in jobs.QUEUES:
        return cluster.existing(settings.workers)
    most = 1e9 * settings.job_gigabytes
    workers = jobs.workers_within(settings.job_cores, most, peak)
    needed = math.ceil(min(jobs.bytes_for(workers, peak), most) / 1e6)
    from ampsweep.sweep.elastic import elastic

    return elastic(settings.workers, settings.worker_jobs, workers, needed, settings.walltime, logs)
