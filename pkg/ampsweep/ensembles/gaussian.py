"""Independent Gaussian entries."""

import math
from dataclasses import dataclass

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import IidEnsemble, MatrixSpec
from ampsweep.ensembles.factored import rotated, rotated_cost
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.factored import Core, Factored
from ampsweep.operators.gaussian import LazyGaussian, TriangularGaussian, lazy_gaussian_cost
from ampsweep.spectra.tridiagonal import bidiagonal


@dataclass(frozen=True)
class Gaussian(IidEnsemble, name="gaussian"):
    """Independent Gaussian entries."""

    def entries(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.standard_normal(shape)

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        if spec.dense:
            return super().draw(rng, spec)
        return (TriangularGaussian if spec.closed else LazyGaussian)(rng, spec.shape, spec.dtype)

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        if spec.dense:
            return super().cost(spec, products)
        return lazy_gaussian_cost(spec.shape, spec.dtype, products, spec.closed)

    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        if spec.dense:
            return super().factored(rng, spec)
        # A Gaussian matrix has the law of a random bidiagonal one between two Haar matrices.
        main, below = bidiagonal(min(spec.shape), max(spec.shape), rng)
        scale = spec.shape[1] ** -0.5
        return rotated(Core(scale * main, scale * below), _condition(*spec.shape), rng, spec)

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        if spec.dense:
            return super().factored_cost(spec, products)
        tridiagonal_solves = Cost(2e-8 * products * min(spec.shape), 0)
        return rotated_cost(_condition(*spec.shape), spec, products) + tridiagonal_solves


def _condition(m: int, n: int) -> float:
    """The typical condition number of an m × n Gaussian matrix, (√m + √n)/|√m − √n|."""
    return (math.sqrt(m) + math.sqrt(n)) ** 2 / max(abs(m - n), 1)
