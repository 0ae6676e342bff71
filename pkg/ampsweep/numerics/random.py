"""Random bits and normal variates in bulk."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ampsweep.numerics.jit import Array, inline, kernel

# Rounding to this step adds 5e-9 to the variance, less than single precision resolves, and 16 bits reach ±8.
FIXED_UNIT = 2.0**-12
# Callers draw short rows several at once, about this many numbers in all.
BATCH = 8000
# Numbers are made in pieces that stay in the cache.
_PIECE = 2**15

_f = np.float32
# Taylor coefficients of sin(θ)/θ and cos(θ) in θ², and of artanh(t)/t in t², highest power first.
_SINE = tuple(_f((-1) ** k / math.factorial(2 * k + 1)) for k in reversed(range(7)))
_COSINE = tuple(_f((-1) ** k / math.factorial(2 * k)) for k in reversed(range(7)))
_ARTANH = tuple(_f(1 / (2 * k + 1)) for k in reversed(range(5)))
_ROOT_HALF = int(_f(0.5**0.5).view(np.int32))


def words(rng: np.random.Generator, count: int) -> NDArray[np.uint64]:
    """64 random bits each."""
    if isinstance(rng.bit_generator, np.random.MT19937):  # Its raw words have only 32.
        return rng.integers(2**64, size=count, dtype=np.uint64)
    return rng.bit_generator.random_raw(count)


def normal(rng: np.random.Generator, size: int, dtype: DTypeLike) -> Array:
    """Independent standard normals. In single precision they come several times faster than NumPy's."""
    if np.dtype(dtype) != np.float32:
        return rng.standard_normal(size)
    out = np.empty(size + size % 2, np.float32)
    for start in range(0, size, _PIECE):
        piece = out[start : start + _PIECE]
        _box_muller(words(rng, len(piece) // 2).view(np.int32), piece)
    return out[:size]


def fill_fixed_normal(rng: np.random.Generator, out: NDArray[np.int16]) -> None:
    """Standard normals as multiples of `FIXED_UNIT`."""
    for start in range(0, len(out), _PIECE):
        piece = out[start : start + _PIECE]
        _round(normal(rng, len(piece), np.float32), piece)


@kernel
def _round(normals: Array, out: NDArray[np.int16]) -> None:
    for i in range(len(out)):
        # Truncating a positive number vectorises, and rounding does not.
        out[i] = np.int32(normals[i] * _f(1 / FIXED_UNIT) + _f(2**15 + 0.5)) - 2**15


@inline
def _polynomial(coefficients: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = _f(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@kernel
def _box_muller(bits: NDArray[np.int32], out: Array) -> None:
    """Free of branches and library calls, so that it vectorises. The radius reaches 6.7."""
    half = len(bits) // 2
    radii, angles, first, second = bits[:half], bits[half:], out[:half], out[half:]
    for i in range(half):
        uniform = (_f(np.int32(radii[i] & 0x7FFFFFFF)) + _f(0.5)) * _f(2.0**-31)
        # uniform = 2^exponent · mantissa, with the mantissa between √½ and √2.
        pattern = _f(uniform).view(np.int32)
        exponent = np.int32(np.int32(pattern - _ROOT_HALF) >> 23)
        mantissa = np.int32(pattern - (exponent << 23)).view(np.float32)
        t = (mantissa - _f(1)) / (mantissa + _f(1))
        log = _f(exponent) * _f(math.log(2)) + _f(2) * t * _polynomial(_ARTANH, t * t)
        radius = np.sqrt(_f(-2) * log)
        radius = -radius if radii[i] < 0 else radius
        angle = _f(angles[i]) * _f(math.pi * 2.0**-32)
        first[i] = radius * _polynomial(_COSINE, angle * angle)
        second[i] = radius * angle * _polynomial(_SINE, angle * angle)
