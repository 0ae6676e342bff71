"""The command that Snakemake's rules call."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Literal


def step(
    work: Path,
    name: Literal["simulate", "results"],
    /,
    *,
    log: Path,
    job: int = 0,
    cores: int = 1,
    megabytes: int = 0,
) -> None:
    """Carry out one rule of the invocation whose work folder is `work`."""
    from ampsweep.pipeline.plan import Plan
    from ampsweep.sweep import forks

    plan = Plan(work)
    # As an exception, so that workers and batch jobs are stopped on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("ampsweep: stopped. Finished runs are kept."))
    # A batch job finishes its share, whatever becomes of Snakemake.
    if name != "simulate" or plan.job(job).share is None:
        threading.Thread(target=_stop_when, args=[plan.orphaned], daemon=True).start()
    try:
        if name == "simulate":
            if plan.settings.workers == "local":
                forks.prepare(plan.modules)
            from ampsweep.pipeline.simulation import simulate

            simulate(plan, job, cores, megabytes)
        else:
            from ampsweep.pipeline import results

            plan.finish(results.build(plan.folder))
    except Exception:
        log.write_text(traceback.format_exc())
        raise


def _stop_when(orphaned: Callable[[], bool]) -> None:
    while not orphaned():
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
