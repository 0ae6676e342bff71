"""Orthant probabilities of K Gaussians with equal, negative correlations, as one integral.

Labels pin down the sum of the units first, so the posterior covariance is I − c²11ᵀ in suitable units. Its
common factor is imaginary: z_k = a_k + u_k + i c t, with u and t standard normal. Given t the units are
independent, and Φ(a + ib) grows as exp(b²/2). With that growth taken out of each unit, t has the weight
exp(−r t²/2), where r = 1 − K c² is the variance left along 1.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import wofz

from ampsweep.numerics.jit import Array

Complex = NDArray[np.complex128]


def coupling(K: int, ratio: float) -> float:
    """The c that belongs to r = `ratio`."""
    return math.sqrt((1 - ratio) / K)


def factor_rule(K: int, ratio: float, step: float, tolerance: float) -> tuple[Array, Array]:
    """The nodes and weights of the midpoint rule over t > 0. Negative t give the complex conjugate.

    Its error has two parts: aliasing, which is below exp(−2π²/step²), and the tail that is cut off at
    `tolerance`. In that tail the moduli of each unit's two `halves` sum to at most 1.2/(c t).
    """
    t = step * (np.arange(math.sqrt(-2 * math.log(tolerance) / ratio) / step + 1) + 0.5)
    weight = 2 * step / math.sqrt(2 * math.pi) * np.exp(-ratio * t * t / 2)
    kept = weight > tolerance * np.maximum(coupling(K, ratio) * t / 1.2, 1) ** (K - 1)
    return t[kept], weight[kept]


def halves(a: Array, b: Array) -> tuple[Complex, Complex, Complex]:
    """A unit's complex chances of voting −1 and +1, and the latter's derivative, with a row for each a.

    They are Φ(−a − ib), Φ(a + ib) and φ(a + ib), each times exp(−b²/2).
    """
    a = a[:, None]
    wave = np.exp(-a * a / 2 - 1j * a * b)
    side = np.where(a < 0, -1, 1)
    small = wave * wofz(side * (1j * a - b) / math.sqrt(2)) / 2
    large = np.exp(-b * b / 2) - small
    slope = np.asarray(wave / math.sqrt(2 * math.pi), complex)
    return np.where(a < 0, large, small), np.where(a < 0, small, large), slope
