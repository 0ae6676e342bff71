"""Tells a user's components apart by what they compute.

The source of a plugin does not say what it reads from a data file or from the environment. So each method
that the user wrote is called on fixed arguments, and the answers are hashed.
"""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import Generator

from ampsweep.core.component import Component, built_in

# From −20 to 20 and dense near zero. It is lopsided, so that it misses the round numbers.
_STEPS = np.linspace(-2.7, 2.71, 4096)
_POINTS = _STEPS * _STEPS * _STEPS


def _likelihoods(channel: Any, rng: Generator) -> Any:
    outputs = [np.full(_POINTS.size, float(label)) for label in channel.labels] or [rng.permutation(_POINTS)]
    return [channel.log_likelihood(y, _POINTS.copy()) for y in outputs]


def _product(ensemble: Any, rng: Generator) -> Any:
    size = ensemble.columns or 32
    spec = SimpleNamespace(shape=(16, size), dtype=np.dtype(float), dense=True, isotropic=False, closed=False)
    return ensemble.draw(rng, spec).forward(rng.standard_normal(size))


# For each family, the methods that a user may write and how each is called.
_CALLS: dict[str, dict[str, Callable[[Any, Generator], Any]]] = {
    "priors": {
        "parts": lambda prior, rng: prior.parts(),
        "atoms": lambda prior, rng: sorted(prior.atoms.items()),
        "log_density": lambda prior, rng: prior.log_density(_POINTS.copy()),
        "sample": lambda prior, rng: prior.sample(rng, _POINTS.size),
        "second_moment": lambda prior, rng: prior.second_moment,
    },
    "channels": {
        "labels": lambda channel, rng: channel.labels,
        "log_likelihood": _likelihoods,
        "draw": lambda channel, rng: channel.draw(rng, _POINTS.copy()),
        "_respond": lambda channel, rng: channel._respond(rng, _POINTS.copy()),
    },
    "ensembles": {"entries": lambda ensemble, rng: ensemble.entries(rng, (64, 64)), "draw": _product},
    "symmetric_ensembles": {"entries": lambda ensemble, rng: ensemble.entries(rng, 64)},
}


def observe(component: Component) -> str:
    """A digest of what the user's methods answer now, or "" if there are none to call."""
    written = {name for cls in type(component).__mro__ if not built_in(cls) for name in vars(cls)}
    answers = []
    for name, call in _CALLS.get(component._package.rpartition(".")[2], {}).items():
        if name in written:
            try:
                with np.errstate(all="ignore"):
                    # Single precision hides the last digits, in which processors differ.
                    numbers = np.array(call(component, np.random.default_rng(0)), np.float32)
                answers.append(np.where(np.isnan(numbers), np.float32("nan"), numbers + 0).tobytes())
            except Exception as error:  # A faulty method is reported by the run that meets it.
                answers.append(type(error).__name__.encode())
    return hashlib.blake2b(b"".join(answers), digest_size=6).hexdigest() if answers else ""


# What a component answered when it was first asked. Its theory is cached too, so the two stay together.
first_observed = lru_cache(maxsize=2**17)(observe)
