"""What a Dask worker does with a task."""

import cloudpickle

from ampsweep.core.errors import StudyError
from ampsweep.core.identity import numerics
from ampsweep.sweep.batch import Batch, execute

# A task hands in what it has after this long, whatever the cost model said. It bounds what a crash loses.
_TIME_LIMIT = 4.0


def work(task: bytes) -> list[Batch]:
    works = cloudpickle.loads(task)
    for site, _ in works:
        if (here := numerics(site.model)) != site.label.numerics:
            raise StudyError(f"a worker has other numerics ({here}) than the study ({site.label.numerics})")
    return execute(works, _TIME_LIMIT)
