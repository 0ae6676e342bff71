"""Each channel draws y, and gives g = ∂ ln P(y | ω, V)/∂ω and its derivative in ω."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, expit, ndtr, ndtri

from benchmarks.dense.script import Array, Keys

Score = tuple[Array, Array | float]

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(16)
# Stands for the open end of an outer bin, in standard deviations.
_FAR = 50


class Channel(NamedTuple):
    measure: Callable[[np.random.Generator, Array], Array]
    score: Callable[[Array, Array, float], Score]
    # Whether z and −z give the same y.
    even: bool = False


def linear(y: Array, omega: Array, V: float) -> Score:
    return (y - omega) / V, -1 / V


def sign(y: Array | float, omega: Array, V: float) -> Score:
    t = y * omega / np.sqrt(V)
    hazard = np.sqrt(2 / np.pi) / erfcx(-t / np.sqrt(2))
    return y * hazard / np.sqrt(V), -hazard * (hazard + t) / V


def signless(y: Array, omega: Array, V: float) -> Score:
    side = np.tanh(y * omega / V)
    return (y * side - omega) / V, (y * y * (1 - side * side) / V - 1) / V


def relu(y: Array, omega: Array, V: float) -> Score:
    g, dg = sign(-1.0, omega, V)
    return np.where(y > 0, (y - omega) / V, g), np.where(y > 0, -1 / V, dg)


def between(
    low: Array | float, high: Array | float, omega: Array, V: float, outside: Array | bool = False
) -> Score:
    """For z in an interval, or outside it."""
    a, b = (low - omega) / np.sqrt(V), (high - omega) / np.sqrt(V)
    at_a, at_b = (np.exp(-t * t / 2) / np.sqrt(2 * np.pi) for t in (a, b))
    # Tails are taken on their small side, where they do not cancel.
    side = np.where(a > 0, -1.0, 1.0)
    mass = side * (ndtr(side * b) - ndtr(side * a))
    if np.any(outside):
        mass = np.where(outside, -ndtr(a) - ndtr(-b), mass)
    g = (at_a - at_b) / (mass + 1e-300) / np.sqrt(V)
    return g, (a * at_a - b * at_b) / (mass + 1e-300) / V - g * g


def logistic(gain: float, y: Array, omega: Array, V: float) -> Score:
    chance = expit(gain * y[:, None] * (omega[:, None] + np.sqrt(V) * _NODES))
    total, first, second = (chance @ (_WEIGHTS * _NODES**k) for k in range(3))
    g = first / total / np.sqrt(V)
    return g, (second / total - 1) / V - g * g


def channel_of(keys: Keys, power: float) -> Channel:
    """`power` is the mean square of z."""
    match keys["channel"]:
        case "linear" if noise := keys.get("noise"):
            return Channel(
                lambda rng, z: rng.normal(z, noise**0.5), lambda y, omega, V: linear(y, omega, V + noise)
            )
        case "linear":
            return Channel(lambda rng, z: z, linear)
        case "sign":
            return Channel(lambda rng, z: np.sign(z), sign)
        case "abs":
            return Channel(lambda rng, z: abs(z), signless, even=True)
        case "relu":
            return Channel(lambda rng, z: np.maximum(z, 0), relu)
        case "door":
            width = ndtri(0.75) * power**0.5
            return Channel(
                lambda rng, z: np.sign(abs(z) - width),
                lambda y, omega, V: between(-width, width, omega, V, y > 0),
                even=True,
            )
        case "logistic":
            gain = keys["gain"]
            return Channel(
                lambda rng, z: np.sign(expit(gain * z) - rng.random(len(z))), partial(logistic, gain)
            )
        case "quantizer":
            cuts = power**0.5 * ndtri(np.linspace(0, 1, 2 ** keys["bits"] + 1)).clip(-_FAR, _FAR)
            return Channel(
                lambda rng, z: np.searchsorted(cuts, z),
                lambda y, omega, V: between(cuts[y - 1], cuts[y], omega, V),
            )
    raise ValueError(f"no dense script for the channel {keys['channel']}")
