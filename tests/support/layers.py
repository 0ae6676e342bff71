"""Multi-layer models from a short description."""

from ampsweep.core.component import Keys
from ampsweep.models.multilayer import Multilayer


def layered(*layers, **keys):
    """Each layer is (channel, ratio) or (channel, ratio, more keys), from the signal inward."""
    keys = {"model": "multilayer", "prior": "gaussian"} | keys
    for k, (channel, ratio, *more) in enumerate(layers, 1):
        own = {"channel": channel, "ratio": ratio} | dict(*more)
        keys |= {f"layer{k}_{name}": value for name, value in own.items()}
    return keys


def model(*layers, **keys):
    return Multilayer.from_keys(Keys({"N": 1000, "alpha": 1.0} | layered(*layers, **keys)))


def unlayered(glm):
    """The multi-layer code on the problem of `glm`. A study without layers gets `glm` itself."""
    shared = {name: getattr(glm, name) for name in ("N", "alpha", "prior", "channel", "ensemble", "traces")}
    return Multilayer(layers=(), algorithm=glm.algorithm, **shared)
