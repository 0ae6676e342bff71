"""How much memory there is, and whether a study's runs fit in it."""

from functools import cache
from pathlib import Path

import psutil

from ampsweep.core.errors import StudyError
from ampsweep.core.study import Study

# A worker with NumPy, SciPy, Numba and Dask loaded, before its first run.
PROCESS_BYTES = 350e6
# What one run takes while the results are assembled.
RESULT_BYTES = 600


@cache
def available() -> float:
    """The machine's memory, or less in a container or a batch job that limits it."""
    membership = Path("/proc/self/cgroup")
    group = Path(membership.read_text().rpartition(":")[2].strip() if membership.exists() else "/")
    files = [Path(f"/sys/fs/cgroup/{level}/memory.max") for level in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def refuse_oversize(study: Study, limit: float, where: str = "this machine has") -> None:
    for point in study.extremes():
        model = study.model(point)
        if (needed := model.cost().bytes + PROCESS_BYTES) > limit:
            raise StudyError(
                f"`N`: a run at N = {model.N:,} needs about {needed / 1e9:,.1f} GB, and {where} "
                f"{limit / 1e9:,.1f} GB" + (f" (at {point})" if point else "")
            )
