"""The floor of a run: the bytes that it must move and the numbers that it must draw, at this machine's best.

Arithmetic is free here, and all bytes go at the speed of main memory. So a run that fits in the cache can
beat its floor, and the floor says most at large N. Of two ways to hold a matrix, the cheaper counts.
"""

from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from ampsweep.models.glm.teacher import TEST_ROWS
from ampsweep.numerics.random import normal, words
from benchmarks.dense.script import Keys, shape
from benchmarks.harness import seconds

# The bytes of a stored number. Directions are single, or double for `ising`, and a Gaussian matrix's normals
# take 16 bits. The scalar steps work in double precision.
_FIXED, _SINGLE, _DOUBLE = 2, 4, 8

_TRANSFORMS = ("dct", "hadamard", "signed_dct")
_STORED = ("rademacher", "sparse", "file")
_BASELINES = ("logistic_regression", "two_layer_net")


@dataclass(frozen=True)
class Work:
    bytes: float = 0
    # Every sampler draws them in single precision.
    normals: float = 0
    # Of 64 random bits.
    words: float = 0

    def __add__(self, other: Self) -> "Work":
        return Work(self.bytes + other.bytes, self.normals + other.normals, self.words + other.words)


class Machine(NamedTuple):
    """What one thread does in a second."""

    bytes: float
    normals: float
    words: float

    @classmethod
    def measure(cls) -> Self:
        large, rng, count = np.ones((2**13, 2**13)), np.random.Generator(np.random.SFC64()), 2**15
        # One stream or several at once, whichever reads these 537 MB faster.
        readers = (lambda: np.vdot(large, large), lambda: large @ large[0], lambda: large[0] @ large)
        return cls(
            large.nbytes / min(seconds(read, 4) for read in readers),
            count / seconds(lambda: normal(rng, count, np.float32), 200),
            count / seconds(lambda: words(rng, count), 200),
        )

    def seconds(self, work: Work) -> float:
        return sum(amount / rate for amount, rate in zip(astuple(work), self, strict=True))


def holding(keys: Keys) -> Literal["matrix-free", "transform", "stored"]:
    if keys["ensemble"] in _STORED or keys.get("algorithm") in _BASELINES:
        return "stored"
    return "transform" if keys["ensemble"] in _TRANSFORMS else "matrix-free"


def floor(keys: Keys, iterations: float, machine: Machine) -> float:
    """The seconds of one run. They are quadratic in its iterations, so average them over runs."""
    parts = {"glm": _glm, "ising": _ising, "committee": _committee, "multilayer": _multilayer}
    return sum(min(map(machine.seconds, ways)) for ways in parts[keys["model"]](keys, iterations))


# The ways to do one part of a run.
Ways = list[Work]


def _glm(keys: Keys, iterations: float) -> list[Ways]:
    # The teacher's product takes the place of the first iteration's, which is with a mean of zero.
    (m, n), products, linear = shape(keys), 2 * iterations, keys["channel"] == "linear"
    if keys["algorithm"] in _BASELINES:
        # The steps of L-BFGS are not recorded. What is sure is that the training and test rows are drawn.
        return [_stored(_DOUBLE * m * n, 1, normals=(m + TEST_ROWS) * n)]
    if keys["algorithm"] != "vamp" and keys["ensemble"] == "gaussian" and linear and not keys.get("noise"):
        m = min(m, iterations)  # Bartlett's rotation leaves one coordinate for each answer.
    # The prior reads a field and writes a mean. The channel reads y and ω, and writes g.
    parts = [_scalars(2 * n + 3 * m, iterations), [Work(normals=n)]]
    match keys["ensemble"]:
        case "gaussian" if keys["algorithm"] != "vamp":
            return [*parts, _gaussian(m, n, products)]
        case "rademacher":
            return [*parts, _stored(m * n / 8, products, words=m * n / 64)]
        case "sparse":
            # Two bits an entry, or a value and a column for each non-zero, with a word for its place.
            listed = keys["density"] * m * n
            packed = _stored(m * n / 4, products, words=m * n / 32)
            return [*parts, packed + _stored((_DOUBLE + 4) * listed, products, words=listed)]
        case "file":
            # The runs share the factors, and the linear channel multiplies by Vᵀ alone.
            return [*parts, [Work(products * _DOUBLE * min(m, n) * n)]]
        case "dct" | "hadamard":
            return [*parts, _transform(n, _SINGLE, products)]
    # The linear channel does not see a Haar factor on the left.
    return [*parts, *(_haar(side, _SINGLE, products) for side in ([n] if linear else [n, m]))]


def _ising(keys: Keys, iterations: float) -> list[Ways]:
    # Each step, and the residual at the end, multiplies by O and by Oᵀ.
    n, rotation = keys["N"], _transform if holding(keys) == "transform" else _haar
    # The spins read γ and write m. The spectrum reads a vector and its eigenvalues, and writes a vector.
    return [_scalars(5 * n, iterations), [Work(normals=n)], rotation(n, _DOUBLE, 2 * iterations + 2)]


def _committee(keys: Keys, iterations: float) -> list[Ways]:
    (m, n), K = shape(keys), keys["K"]
    # As for `glm`, with K of each vector but y.
    return [_scalars(2 * K * n + (2 * K + 1) * m, iterations), _gaussian(m, n, 2 * iterations, K)]


def _multilayer(keys: Keys, iterations: float) -> list[Ways]:
    n, inputs = keys["N"], round(keys["N"] / keys["layer1_ratio"])
    # The layer takes the prior's place, and also reads its ω and writes its g. The prior acts on its input.
    layer = [_scalars(2 * n + 2 * inputs, iterations), _gaussian(n, inputs, 2 * iterations)]
    return _glm({**keys, "algorithm": "gamp", "channel": "linear"}, iterations) + layer


def _scalars(numbers: float, iterations: float) -> Ways:
    return [Work(_DOUBLE * numbers * iterations)]


def _stored(size: float, products: float, **drawn: float) -> Ways:
    """`size` bytes are written once, and read by each product."""
    return [Work(size * (1 + products), **drawn)]


def _gaussian(m: float, n: int, products: float, block: int = 1) -> Ways:
    """F = ZᵀV + UᵀΞ + UᵀDV: either product depends on all of V, Z, U and Ξ.

    A pair of products adds a row to each, `pair` bytes in all. So product j reads j/2 such pairs, and writes
    half of one. The vectors of a block share their reading.
    """
    pair, halves = block * (_SINGLE + _FIXED) * (m + n), products * (products + 1) / 2
    lazy = Work(pair * halves / 2, normals=block * (m + n) * products / 2)
    return [lazy, *_stored(_SINGLE * m * n, products, normals=m * n)]


def _haar(n: int, width: int, products: float) -> Ways:
    """Product j reads j reflections on each side and adds one to each, of which one is random.

    Drawn at once, the matrix is n reflections of mean length n/2.
    """
    lazy = Work(width * n * products * (products + 1), normals=n * products)
    return [lazy, *_stored(width * n * n / 2, products, normals=n * n / 2)]


def _transform(n: int, width: int, products: float) -> Ways:
    """A product reads and writes the vector at least once. The order of the rows takes a word each."""
    return [Work(2 * width * n * products, words=n)]
