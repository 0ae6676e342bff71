"""Numba compilation, with a disk cache that many workers can share."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from llvmlite.binding import set_option
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, but NaN and infinity keep their meaning: they are how divergence shows.
_FAST = {"reassoc", "contract", "nsz", "arcp"}
# Every call between compiled functions is inlined. Otherwise it would reach whichever copy of the callee was
# loaded first, and copies round differently. LLVM does it: Numba's own inlining is slow when functions nest.
INLINE: Any = {"fastmath": _FAST, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
# With a vectorised remainder, a loop over short arrays sums in an order that depends on their addresses.
# LLVM has this switch only for the whole process, so it reaches a user's own Numba code too.
set_option("ampsweep", "--enable-epilogue-vectorization=false")

# Numba notices edits to a kernel's own file only. These are the others that shape its code.
_FILES = ("jit.py", "elementary.py", "increments.py")
_SHARED = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _FILES)).hexdigest()


class _Cache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), _SHARED)

    def save_overload(self, sig: Any, data: Any) -> None:
        # Unlocked, two workers can give one file name to different signatures. A full disk only costs time.
        with suppress(OSError), FileLock(Path(self.cache_path, "numba.lock"), timeout=5):
            super().save_overload(sig, data)


def kernel(function: F) -> F:
    """Compile on first use. It may call compiled functions of its own file, `elementary` and `increments`."""
    compiled: Any = numba.njit(function, nogil=True, **INLINE)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _Cache(function)
    return compiled


def inline(function: F) -> F:
    """A scalar function for kernels to call, expanded in place so that their loops vectorise."""
    return cast(F, numba.njit(function, **INLINE))


def leaf(function: F) -> F:
    """A part of a kernel that neither allocates nor returns an array, so its slices count no references."""
    return cast(F, numba.njit(function, **INLINE | {"_nrt": False, "no_cpython_wrapper": True}))
