"""Each ensemble as a full float64 matrix, or as the factors that VAMP needs."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from benchmarks.dense.script import Array, Keys, Stopwatch, shape


class Factors(NamedTuple):
    """F = U diag(s) Vᵀ. U is None for the identity."""

    U: Array | None
    s: Array
    Vt: Array


def gaussian(rng: np.random.Generator, m: int, n: int) -> Array:
    F = rng.standard_normal((m, n))
    F *= n**-0.5
    return F


def iid(keys: Keys, rng: np.random.Generator) -> Array:
    m, n = shape(keys)
    match keys["ensemble"]:
        case "gaussian":
            return gaussian(rng, m, n)
        case "rademacher":
            return rng.choice([-(n**-0.5), n**-0.5], (m, n))
        case "sparse":
            uniform, density = rng.random((m, n)), keys["density"]
            return np.copysign((uniform < density) * (density * n) ** -0.5, uniform - density / 2)
    raise ValueError(f"no dense script for the entries of {keys['ensemble']}")


def haar(rng: np.random.Generator, rows: int, columns: int, watch: Stopwatch) -> Array:
    """Orthonormal columns."""
    normals = rng.standard_normal((rows, columns))
    with watch.factoring():
        q, r = np.linalg.qr(normals)
    return q * np.sign(r.diagonal())


def cosines(rng: np.random.Generator, m: int, n: int) -> Array:
    """m random rows of the cosine transform, with random signs."""
    picked = np.zeros((m, n))
    picked[np.arange(m), rng.permutation(n)[:m]] = _signs(rng, m)
    return fft.idct(picked, norm="ortho") * _signs(rng, n)


def hadamard(rng: np.random.Generator, m: int, n: int) -> Array:
    """The same of a block for each binary digit of n, taken twice with a signed shuffle in between."""
    sizes = [1 << k for k in range(n.bit_length()) if n >> k & 1]
    blocks = [linalg.hadamard(size, float) / size**0.5 for size in sizes]
    rows = linalg.block_diag(*blocks)[np.ix_(rng.permutation(n)[:m], rng.permutation(n))] * _signs(rng, n)
    parts = np.split(rows, np.cumsum(sizes)[:-1], axis=1)
    return np.hstack([part @ block for part, block in zip(parts, blocks, strict=True)]) * _signs(rng, n)


def factors(keys: Keys, rng: np.random.Generator, watch: Stopwatch) -> Factors:
    """An ensemble that is built from its factors keeps them. Those with orthogonal rows need α ≤ 1."""
    m, n = shape(keys)
    match keys["ensemble"]:
        case "haar":
            return Factors(None, np.ones(m), haar(rng, n, m, watch).T)
        case "dct":
            return Factors(None, np.ones(m), cosines(rng, m, n))
        case "hadamard":
            return Factors(None, np.ones(m), hadamard(rng, m, n))
        case "conditioned":
            s = np.geomspace(keys["kappa"], 1, min(m, n))
            U, V = (haar(rng, rows, len(s), watch) for rows in (m, n))
            return Factors(U, s * np.sqrt(m / (s @ s)), V.T)
        case "file":
            return _of_file(keys["matrix"], m)
    F = iid(keys, rng)
    with watch.factoring():
        return Factors(*np.linalg.svd(F, full_matrices=False))


@lru_cache(maxsize=1)
def _of_file(path: str, m: int) -> Factors:
    """All seeds share the matrix, so it is factored once."""
    F = np.load(path)[:m]
    return Factors(*np.linalg.svd(F * (m**0.5 / np.linalg.norm(F)), full_matrices=False))


def _signs(rng: np.random.Generator, n: int) -> Array:
    return rng.choice([-1.0, 1.0], n)
