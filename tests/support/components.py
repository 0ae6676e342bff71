"""Every prior, channel and ensemble of the package. A new file is tested without an edit here."""

from pathlib import Path

from ampsweep.channels.base import Channel
from ampsweep.channels.density import DensityChannel
from ampsweep.channels.labels import LabelChannel
from ampsweep.core.key import REQUIRED, keys_of
from ampsweep.ensembles.base import Ensemble
from ampsweep.priors.base import Prior
from ampsweep.priors.density import DensityPrior

_VALUES = {"rho": 0.3, "bits": 2, "density": 0.3, "kappa": 10}
_NOISES = {"noise": 0.1, "output_noise": 0.05, "flip": 0.07}
# These have fewer digits than formulas, and are far slower, so they meet the public checks alone.
_QUADRATURE = (DensityPrior, DensityChannel, LabelChannel)


def members(family, quadrature=False):
    """All but plugins, and those that read a file."""
    return [
        member
        for member in family.members().values()
        if member.__module__.startswith("ampsweep.")
        and issubclass(member, _QUADRATURE) == quadrature
        and not any(spec.type is Path for spec in keys_of(member).values())
    ]


def required(member, **values):
    """A value for each key without a default."""
    return {
        name: (_VALUES | values).get(name) or spec.type(spec.stand_in)
        for name, spec in keys_of(member).items()
        if spec.default is REQUIRED
    }


def instances(family, quadrature=False):
    return [member(**required(member)) for member in members(family, quadrature)]


def priors():
    return instances(Prior)


def ensembles():
    return instances(Ensemble)


def channels():
    """Each without noise, with each kind alone, and with all that it takes."""
    found = []
    for member in members(Channel):
        noises = {name: value for name, value in _NOISES.items() if name in keys_of(member)}
        for keys in ({}, *({name: value} for name, value in noises.items()), noises):
            found.append(member(**required(member) | keys))
    return list(dict.fromkeys(found))
