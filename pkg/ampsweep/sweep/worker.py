"""What a Dask worker does: how it starts, and how it carries out a task."""

import signal

import cloudpickle
from distributed import Worker, get_worker

from ampsweep.core.errors import StudyError
from ampsweep.core.identity import numerics
from ampsweep.core.tuning import tune_process
from ampsweep.sweep.batch import Batch, execute

# A task hands in what it has after this long, whatever the cost model said. It bounds what a crash loses.
_TIME_LIMIT = 4.0


def dask_setup(worker: Worker) -> None:
    """Dask calls this in each worker that ampsweep starts. The workers of a user's cluster are left alone."""
    tune_process()
    # Ctrl-C reaches the whole process group. The job that started the workers stops them, without tracebacks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def work(task: bytes) -> list[Batch]:
    works = cloudpickle.loads(task)
    for site, _ in works:
        if (here := numerics(site.model)) != site.label.numerics:
            raise StudyError(f"a worker has other numerics ({here}) than the study ({site.label.numerics})")
    worker = get_worker()
    # As `distributed.print` does, which cannot be called from the watching thread: the client prints it.
    return execute(works, _TIME_LIMIT, lambda text: worker.log_event("print", {"args": [text], "file": 2}))
