"""How much memory there is, and whether a study's runs fit in it."""

from contextlib import suppress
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
def available(root: Path = Path("/")) -> float:
    """The machine's memory in bytes, or less in a container or a batch job whose cgroup limits it.

    Dask's `MEMORY_LIMIT` reads only the top cgroup, and batch jobs run in nested ones.
    """
    membership, limits = root / "proc/self/cgroup", [psutil.virtual_memory().total]
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 1 has a tree for each controller, and version 2 one tree for all.
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for level in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # The level is hidden, or its limit is "max".
                limits.append(int((root / f"sys/fs/cgroup/{controllers}/{level}/{name}").read_text()))
    return min(limits)


def refuse_oversize(study: Study, limit: float, where: str = "this machine has") -> None:
    for point in study.extremes():
        model = study.model(point)
        if study.adaptive and study.control == model.control:
            # The search starts at the predicted threshold, which may be a far larger α than the typical one.
            key, start = study.keys[study.control], model.transition().theory
            if key.low < start < key.high:
                point = point | {study.control: float(f"{start:.3g}")}
                model = study.model(point)
        if (needed := model.cost().bytes + PROCESS_BYTES) > limit:
            raise StudyError(
                f"`N`: a run at N = {model.N:,} needs about {needed / 1e9:,.1f} GB, and {where} "
                f"{limit / 1e9:,.1f} GB" + (f" (at {point})" if point else "")
            )
