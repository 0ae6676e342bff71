"""Keeps the numerical libraries to one thread."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# What does the same for a process that is yet to start.
VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def one_thread() -> AbstractContextManager[object]:
    """Threads would tie the rounding to the machine, and on a busy one they spend their time spinning."""
    return _pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _pools(_imported_modules: int) -> ThreadpoolController:
    """The search for thread pools takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()
