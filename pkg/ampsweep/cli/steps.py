"""The command that Snakemake's rules call."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Literal


def step(
    work: Path,
    name: Literal["simulate", "results"],
    /,
    *,
    parent: int,
    log: Path,
    job: int = 0,
    cores: int = 1,
    megabytes: int = 0,
) -> None:
    """Carry out one rule in the work folder `work`. It stops if Snakemake, the process `parent`, dies."""
    # As an exception, so that workers and batch jobs are stopped on the way out.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop)
    threading.Thread(target=_stop_after, args=[parent], daemon=True).start()

    from ampsweep.pipeline.plan import Plan
    from ampsweep.sweep import forks

    plan = Plan(work)
    try:
        if name == "simulate":
            if plan.settings.workers == "local":
                forks.prepare(plan.modules)
            from ampsweep.pipeline.simulation import simulate

            simulate(plan, job, cores, megabytes)
            plan.mark_done(job)
        else:
            from ampsweep.pipeline import display, results

            source = results.build(plan.folder)
            display.fail_if_only_errors(plan.folder)
            plan.finish(source)
    except Exception:
        log.write_text(traceback.format_exc())
        raise


def _stop(*_: object) -> None:
    # A second signal ends the process at once, and not with a traceback in the middle of cleaning up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    sys.exit("ampsweep: stopped. Finished runs are kept, and the same command resumes.")


def _stop_after(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        # `is_running` sees through a reused process number, and does not depend on the clock.
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
