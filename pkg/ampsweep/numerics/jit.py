"""Numba compilation whose rounding is reproducible, with a disk cache that many workers can share."""

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite.binding import set_option
from numba.core import serialize
from numba.core.compiler import Compiler
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, but NaN and infinity keep their meaning: they are how divergence shows.
_FAST = {"reassoc", "contract", "nsz", "arcp"}
# Every call between compiled functions is inlined. Otherwise it would reach whichever copy of the callee was
# loaded first, and copies round differently. LLVM does it: Numba's own inlining is slow when functions nest.
INLINE: Any = {"fastmath": _FAST, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}


def _digest(*parts: Any) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


# For each module with compiled functions: a digest of its source at import, and those functions by name.
_MODULES: dict[str, tuple[bytes, dict[str, Any]]] = {__name__: (_digest(Path(__file__).read_bytes()), {})}


def kernel(function: F) -> F:
    """Compile a function on its first use, and keep the machine code on disk.

    It may call any function that is compiled by a decorator of this module and imported by name.
    """
    compiled = _compile(function, nogil=True)
    # If no folder is writable or the function has no file, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
        compiled._cache._cache_file = _CacheFiles(Path(compiled.stats.cache_path), function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """A scalar function for kernels to call, expanded in place so that their loops vectorise."""
    return cast(F, _compile(function))


def leaf(function: F) -> F:
    """A part of a kernel that neither allocates nor returns an array, so its slices count no references."""
    return cast(F, _compile(function, _nrt=False, no_cpython_wrapper=True))


def _compile(function: Any, **options: Any) -> Any:
    path, (_, functions) = Path(inspect.getfile(function)), _MODULES.get(function.__module__, (b"", {}))
    # The source is read now: by the time of the first call, the file may have been edited.
    source = hashlib.sha256(path.read_bytes()).digest() if path.is_file() else uuid.uuid4().bytes
    _MODULES[function.__module__] = source, functions | {function.__qualname__: function}
    return numba.njit(function, pipeline_class=_Compiler, **INLINE, **options)


class _Compiler(Compiler):
    """Compiles without vectorising the remainders of loops.

    With them, a loop over short arrays sums in an order that depends on the arrays' addresses. LLVM has
    only a global switch for this. Numba holds its compiler lock here, so no other code is affected.
    """

    _depth = 0

    def compile_extra(self, function: Any) -> Any:
        self._nest(1)
        try:
            return super().compile_extra(function)
        finally:
            self._nest(-1)

    @classmethod
    def _nest(cls, step: int) -> None:
        cls._depth += step
        set_option("ampsweep", f"--enable-epilogue-vectorization={'false' if cls._depth else 'true'}")


class _CacheFiles:
    """Stores a kernel's machine code, in one file for each signature and processor.

    Numba's own index watches only the kernel's own file, and after a failed or simultaneous write it can
    point to other code. Here each file starts with a digest of all that it was compiled from, and is
    replaced in one step.
    """

    def __init__(self, folder: Path, function: Any) -> None:
        self._folder, self._function = folder, function
        # If a module is edited and reloaded, this kernel may still refer to its old functions.
        self._first_sources = {name: source for name, (source, _) in _MODULES.items()}

    def load(self, key: Any) -> Any:
        path, digest = self._locate(key)
        # A missing or damaged file only means that the kernel is compiled again.
        with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
            if file.read(len(digest)) == digest:
                return pickle.load(file)
        return None

    def save(self, key: Any, code: Any) -> None:
        path, digest = self._locate(key)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):  # A full disk only costs time.
            try:
                draft.write_bytes(digest + serialize.dumps(code))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _locate(self, key: Any) -> tuple[Path, bytes]:
        function, (signature, processor, *_) = self._function, key
        variant = _digest(signature, processor, sys.version).hex()[:16]
        path = self._folder / f"{function.__module__}.{function.__name__}.{variant}.nbc"
        return path, _digest(key, numba.__version__, llvmlite.__version__, self._sources())

    def _sources(self) -> list[Any]:
        """All that the kernel is made from: the source files that it reaches, and their constants."""
        found, reached = [], [__name__, self._function.__module__]
        for name in reached:
            source, functions = _MODULES[name]
            found += [source, self._first_sources.get(name)]
            for function in functions.values():
                used = map(function.__globals__.get, function.__code__.co_names)
                found += [
                    pickle.dumps(value) for value in used if isinstance(value, Number | tuple | np.ndarray)
                ]
                origins = {getattr(value, "__module__", "") for value in function.__globals__.values()}
                reached += sorted((origins & _MODULES.keys()) - set(reached))
        return found
