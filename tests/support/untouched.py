"""A script that uses the package as a notebook would, and fails if anything in its process has changed."""

import atexit
import copy
import ctypes
import gc
import importlib
import logging
import os
import signal
import sys
import threading
import warnings
from pathlib import Path

import dask
import llvmlite.binding
import matplotlib
import numba
import numpy as np
import threadpoolctl
import xarray as xr
import zarr
from distributed import Client
from matplotlib.figure import Figure

# What these libraries do when they are imported is not the package's doing.
LIBRARIES = ("dask.array", "pandas", "pydantic", "scipy.fft", "scipy.stats")
for library in LIBRARIES:
    importlib.import_module(library)
LLVM_OPTIONS = {"--enable-epilogue-vectorization": "true"}


def snapshot():
    loggers = {"": logging.root} | logging.root.manager.loggerDict
    return {
        "environment": dict(os.environ),
        "folder": (Path.cwd(), sorted(Path.cwd().iterdir())),
        "path": list(sys.path),
        "hooks": (sys.excepthook, sys.getrecursionlimit(), sys.stdout, sys.stderr),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "dask": copy.deepcopy(dask.config.config),
        "logging": {
            name: (logger.level, list(logger.handlers))
            for name, logger in loggers.items()
            if getattr(logger, "level", 0) or getattr(logger, "handlers", ())
        },
        "warnings": list(warnings.filters),
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_bit_generator().state["state"]["pos"]),
        "numba": {name: repr(value) for name, value in vars(numba.config).items() if name.isupper()},
        "llvm": dict(LLVM_OPTIONS),
        "matplotlib": {name: repr(value) for name, value in dict.items(matplotlib.rcParams)},
        "xarray": dict(xr.get_options()),
        "zarr": copy.deepcopy(zarr.config.config),
    }


def unchanged_by(action, *arguments, **keys):
    before = snapshot()
    result = action(*arguments, **keys)
    changed = {name: (before[name], after) for name, after in snapshot().items() if after != before[name]}
    assert not changed, f"{action.__name__} changed {changed}"
    return result


def forbid(owner, name, forbidden):
    """For settings that cannot be read back: fail if the package makes a `forbidden` call."""
    real = getattr(owner, name)

    def guarded(*arguments, **keys):
        caller = sys._getframe(1).f_globals["__name__"]
        assert not (caller.startswith("ampsweep") and forbidden(*arguments)), f"{caller} called {name}"
        return real(*arguments, **keys)

    setattr(owner, name, guarded)


def set_llvm_option(name, option, real=llvmlite.binding.set_option):
    """LLVM's options cannot be read back either, so a copy is kept."""
    if sys._getframe(1).f_globals["__name__"].startswith("ampsweep"):
        LLVM_OPTIONS.update([option.partition("=")[::2]])
    real(name, option)


llvmlite.binding.set_option = set_llvm_option
forbid(atexit, "register", lambda *_: True)
forbid(ctypes, "CDLL", lambda library, *_: library is None)  # The way to the allocator's settings.
threadpoolctl.threadpool_limits(3)

ampsweep = unchanged_by(importlib.import_module, "ampsweep")
for name in ampsweep.__all__:
    unchanged_by(getattr, ampsweep, name)
study = {"rho": 0.3, "alpha": [0.35, 0.45, 0.55, 0.65], "N": [50, 100], "seeds": 8}
theory = unchanged_by(ampsweep.predict, **study)
threads = threading.active_count()
runs = unchanged_by(ampsweep.simulate, **study)
assert threading.active_count() == threads and (runs.status != "error").all()
unchanged_by(ampsweep.fit_thresholds, runs)
unchanged_by(ampsweep.plots.error_curves, runs, theory, ax=Figure().subplots())
rng = np.random.default_rng(0)
matrix, sparse = rng.standard_normal((60, 80)), rng.standard_normal(80) * (rng.random(80) < 0.1)
unchanged_by(ampsweep.solve, matrix, matrix @ sparse + 0.1 * rng.standard_normal(60))
# The workers are threads of this very process, and make runs at the same time.
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with Client(processes=False, threads_per_worker=3, **LOOPBACK) as client:
    unchanged_by(ampsweep.simulate, client=client, **study | {"seeds": 100})
print("untouched")
