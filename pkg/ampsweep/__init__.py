"""Measure the thresholds of approximate message passing and compare them with state evolution."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ampsweep.api import fit_thresholds, predict, simulate
    from ampsweep.core.errors import StudyError
    from ampsweep.models.ising.solver import solve_tap
    from ampsweep.own_data.solver import solve
    from ampsweep.report import plots

__version__ = "0.1.0"
__all__ = ["StudyError", "fit_thresholds", "plots", "predict", "simulate", "solve", "solve_tap"]

# Imported on first use, so that the command line and the workers load only what they need.
_HOMES = {
    "StudyError": "core.errors:StudyError",
    "fit_thresholds": "api:fit_thresholds",
    "plots": "report.plots",
    "predict": "api:predict",
    "simulate": "api:simulate",
    "solve": "own_data.solver:solve",
    "solve_tap": "models.ising.solver:solve_tap",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ampsweep' has no attribute {name!r}")
    return pkgutil.resolve_name(f"ampsweep.{_HOMES[name]}")
