"""The cases of the speed benchmark. Each varies a base case, and draws its parameters at random."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ampsweep.channels.base import Channel
from ampsweep.core.key import REQUIRED, keys_of
from ampsweep.core.protocol import Cost, Model
from ampsweep.ensembles.base import Ensemble
from ampsweep.priors.base import Prior
from ampsweep.schema.resolve import resolve


class Between(NamedTuple):
    """Log-uniform, to three digits. Whole ends give a whole number."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        if isinstance(self.low, int):
            return int(rng.integers(self.low, self.high, endpoint=True))
        return float(f"{math.exp(rng.uniform(math.log(self.low), math.log(self.high))):.3g}")


def _without_threshold(easy: tuple[float, float], hard: tuple[float, float]) -> dict[str, Any]:
    return {"points": {"easy": Between(*easy), "hard": Between(*hard)}}


# How far a point is from the threshold, on the easy side, as a share of it.
_DISTANCES = {"far": Between(0.25, 0.4), "near": Between(0.03, 0.05)}

_GLM = {"model": "glm", "algorithm": "gamp", "ensemble": "gaussian", "channel": "linear"}
_SPARSE = _GLM | {"prior": "gauss_bernoulli", "rho": Between(0.15, 0.4)}
_BINARY = _GLM | {"prior": "rademacher"}
_VAMP = _SPARSE | {"algorithm": "vamp"}
_LABELS = _BINARY | {"channel": "sign"} | _without_threshold((2.0, 2.5), (1.0, 1.5))
_SMOOTH = _without_threshold((1.5, 2.5), (0.6, 1.0))
_SK = {"model": "ising", "algorithm": "adaptive", "ensemble": "sk", "h": Between(0.8, 1.2)}
_ROM = _SK | {"ensemble": "rom", "h": Between(1.8, 2.2)} | _without_threshold((1.0, 1.3), (1.9, 2.2))

RECIPES: dict[str, dict[str, Any]] = {
    "gaussian": _SPARSE,
    "rademacher": _SPARSE | {"ensemble": "rademacher"},
    "sparse": _SPARSE | {"ensemble": "sparse", "density": Between(0.1, 0.3)},
    "very_sparse": _SPARSE | {"ensemble": "sparse", "density": Between(0.02, 0.029)},
    "noisy": _SPARSE | {"noise": Between(1e-6, 1e-5)},
    "bernoulli": _SPARSE | {"prior": "bernoulli"},
    "exponential": _SPARSE | {"prior": "sparse_exponential"},
    "relu": _SPARSE | {"channel": "relu"},
    "abs": _SPARSE | {"channel": "abs"},
    "sign": _BINARY | {"channel": "sign"},
    "door": _BINARY | {"channel": "door"},
    "logistic": _GLM | _SMOOTH | {"prior": "gaussian", "channel": "logistic", "gain": Between(1.0, 4.0)},
    "quantizer": _SPARSE | _SMOOTH | {"channel": "quantizer", "bits": Between(2, 4)},
    "lasso_amp": _SPARSE | {"algorithm": "lasso_amp", "prior": "sparse_rademacher"},
    "ternary": _SPARSE | {"prior": "sparse_rademacher"},
    "logistic_regression": _LABELS | {"algorithm": "logistic_regression", "ridge": Between(0.05, 0.5)},
    "two_layer_net": _LABELS | {"algorithm": "two_layer_net", "hidden_units": Between(8, 16)},
    "vamp_gaussian": _VAMP,
    "vamp_haar": _VAMP | {"ensemble": "haar"},
    "vamp_dct": _VAMP | {"ensemble": "dct"},
    "vamp_hadamard": _VAMP | {"ensemble": "hadamard"},
    "vamp_conditioned": _VAMP | {"ensemble": "conditioned", "kappa": Between(10.0, 1000.0)},
    "vamp_relu": _VAMP | {"ensemble": "conditioned", "kappa": Between(2.0, 8.0), "channel": "relu"},
    "vamp_file": _VAMP | {"ensemble": "file"},
    "ising_sk": _SK,
    "ising_fixed": _SK | {"algorithm": "fixed"} | _without_threshold((0.8, 1.0), (1.15, 1.25)),
    "ising_naive": _SK | {"algorithm": "naive"} | _without_threshold((0.3, 0.4), (0.55, 0.65)),
    "ising_rom": _ROM,
    "ising_dct": _ROM | {"ensemble": "signed_dct"},
    "ising_wishart": _SK | {"ensemble": "wishart", "load": Between(1.0, 3.0)},
    "ising_spectrum": _SK | {"ensemble": "spectrum"},
    "committee": {"model": "committee", "ensemble": "gaussian", "prior": "rademacher", "K": 2},
    "multilayer": {
        "model": "multilayer",
        "ensemble": "gaussian",
        "prior": "gaussian",
        "layer1_channel": "relu",
        "layer1_ratio": Between(3.0, 5.0),
    },
}
RECIPES["multilayer_vamp"] = RECIPES["multilayer"] | {
    "algorithm": "vamp",
    "ensemble": "haar",
    "layer1_ensemble": "haar",
}


def _unlisted() -> Iterator[tuple[str, dict[str, Any]]]:
    """A case at typical values for each component that has none above. It has no dense script."""
    for key, family in (("prior", Prior), ("channel", Channel), ("ensemble", Ensemble)):
        for name, member in family.members().items():
            if member.__module__.startswith("ampsweep.") and all(
                one.get(key) != name for one in RECIPES.values()
            ):
                needed = {
                    field: spec.stand_in
                    for field, spec in keys_of(member).items()
                    if spec.default is REQUIRED
                }
                yield name, _GLM | _SMOOTH | {"algorithm": "auto", "prior": "gaussian", key: name} | needed


RECIPES |= dict(_unlisted())


@dataclass(frozen=True)
class Case:
    name: str
    # All but N and the control.
    keys: dict[str, Any]
    control: str
    # Two values of the control, by name.
    points: dict[str, float]
    # Where its files go.
    folder: Path

    def at(self, size: int, point: str) -> dict[str, Any]:
        """The keys of one cell. A matrix file is written when it is first needed."""
        keys = self.keys | {"N": size, self.control: self.points[point]}
        if keys["ensemble"] == "file":
            path = self.folder / f"matrix{size}.npy"
            if not path.exists():
                rows = math.ceil(max(self.points.values()) * size)
                np.save(path, np.random.default_rng(keys["root_seed"]).standard_normal((rows, size)))
            keys["matrix"] = str(path)
        return keys

    def cost(self, size: int, point: str) -> Cost:
        return _model(self.keys | {"N": size, self.control: self.points[point]}).cost()


def draw(name: str, seed: int, folder: Path) -> Case:
    """A case depends on its name and the seed, and not on which others are drawn."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    keys = _drawn(RECIPES[name], rng) | {"root_seed": int(rng.integers(2**31))}
    if keys["ensemble"] == "spectrum":
        # A symmetric beta law of unit variance. At 1.5 it is the semicircle.
        values = rng.beta(*[Between(1.5, 3.0).draw(rng)] * 2, 5000)
        keys["eigenvalues"] = str(folder / "eigenvalues.npy")
        np.save(keys["eigenvalues"], (values - values.mean()) / values.std())
    points = _drawn(keys.pop("points", {}), rng)
    model = _model(keys)
    if not points:
        transition = model.transition()
        side = 1 if transition.rising else -1
        distances = _drawn(_DISTANCES, rng).items()
        points = {point: round(transition.theory * (1 + side * gap), 4) for point, gap in distances}
    return Case(name, keys, model.control, points, folder)


def _drawn(ranges: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    return {key: value.draw(rng) if isinstance(value, Between) else value for key, value in ranges.items()}


def _model(keys: dict[str, Any]) -> Model:
    """The matrix files hold Gaussian entries, so threshold and cost are known before one is written."""
    if keys["ensemble"] == "file":
        keys = keys | {"ensemble": "gaussian", "sampler": "dense"}
    return resolve(keys, theory_only=True).model({})
