"""Process-wide settings that make sweeps faster. benchmarks/tuning.py measures each of them.

They are only for processes that ampsweep starts itself: its command and its Dask workers. Importing or
calling the package from Python never applies them.
"""

import atexit
import ctypes
import gc
import sys

# Parameters of glibc's `mallopt`, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# The largest threshold that glibc accepts.
_REUSED_BYTES = 32 * 2**20


def tune_process() -> None:
    """Apply every setting to this process, for the rest of its life."""
    collect_garbage_rarely()
    reuse_freed_memory()


def collect_garbage_rarely() -> None:
    """Imports make a million lasting objects, which the collector would search again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def reuse_freed_memory() -> None:
    """Let glibc keep freed arrays for the next run. By default each new array faults in new pages."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _REUSED_BYTES)
