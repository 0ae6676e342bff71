"""Keeps the numerical libraries to one thread while runs are made."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import LibController, ThreadpoolController

# These limit a process that is yet to start. Apple's Accelerate can be limited in no other way.
VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

# BLAS has one limit for the whole process, so the last thread to leave `one_thread` restores it.
_lock = threading.Lock()
_users = 0
_limits_before: dict[str, tuple[LibController, int]] = {}


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread within the block. Several threads may be in it at once.

    More threads would tie the rounding to the machine, and on a busy one they spend their time spinning.
    """
    global _users
    blas, openmp = _pools(len(sys.modules))
    with _lock:
        _users += 1
        for library in blas.lib_controllers:
            _limits_before.setdefault(library.filepath, (library, library.num_threads))
            library.set_num_threads(1)
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _lock:
            _users -= 1
            while not _users and _limits_before:
                library, limit = _limits_before.popitem()[1]
                library.set_num_threads(limit)


@lru_cache(maxsize=1)
def _pools(_imported_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """The search for thread pools takes milliseconds, so it is repeated only after an import."""
    pools = ThreadpoolController()
    return pools.select(user_api="blas"), pools.select(user_api="openmp")
