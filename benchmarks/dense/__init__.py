"""The dense float64 NumPy scripts that speeds are measured against. They share no code with the package."""

from benchmarks.dense import committee, gamp, ising, lasso, multilayer, multilayer_vamp, vamp
from benchmarks.dense.script import Keys, Script

_GLM = {"gamp": gamp.prepare, "vamp": vamp.prepare, "lasso_amp": lasso.prepare}
_OTHERS = {"ising": ising.prepare, "committee": committee.prepare, "multilayer": multilayer.prepare}


def script_for(keys: Keys) -> Script | None:
    """None for the scikit-learn baselines, which are dense already."""
    if keys["model"] == "multilayer" and keys.get("algorithm") == "vamp":
        return multilayer_vamp.prepare
    return _GLM.get(keys["algorithm"]) if keys["model"] == "glm" else _OTHERS[keys["model"]]
