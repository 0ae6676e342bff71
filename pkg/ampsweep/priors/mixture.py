"""Priors that are mixtures of normal laws. A part of variance zero is an atom."""

import itertools
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from ampsweep.core.errors import StudyError
from ampsweep.numerics.elementary import Weight, at, log, log_normal, log_of, mix, store
from ampsweep.numerics.jit import INLINE, Array, inline, kernel
from ampsweep.numerics.quadrature import bump, column, step, within
from ampsweep.priors.base import Prior

# Weight, mean and variance.
Part = tuple[float, float, float]


@dataclass(frozen=True)
class MixturePrior(Prior):
    """Define `parts`."""

    @abstractmethod
    def parts(self) -> list[Part]:
        """The weight, mean and variance of each normal law. The weights add up to one."""

    @cached_property
    def _parts(self) -> Array:
        """The `parts` of positive weight, checked, as the rows of an array."""
        given = self.parts()
        with suppress(TypeError, ValueError):
            parts = np.array(given, dtype=float)
            if parts.shape[1:] == (3,) and np.isfinite(parts).all() and parts[:, ::2].min() >= 0:
                parts = parts[parts[:, 0] > 0]
                if abs(parts[:, 0].sum() - 1) < 1e-9 and (parts[:, 2].any() or np.ptp(parts[:, 1])):
                    return parts
        raise StudyError(
            f"`{type(self).__name__}.parts` returned {given!r}. It must be a list of finite (weight, mean, "
            "variance): the weights must add up to 1, no weight or variance may be negative, and x must vary"
        )

    @cached_property
    def _kernel_parts(self) -> tuple[Part, ...] | Array:
        """A few parts as a tuple, which Numba unrolls into faster code. Many would be slow to compile."""
        return tuple(map(tuple, self._parts.tolist())) if len(self._parts) <= 8 else self._parts

    @cached_property
    def mean(self) -> float:
        return sum(weight * mean for weight, mean, _ in self._parts.tolist()) + 0.0

    @cached_property
    def second_moment(self) -> float:
        return sum(weight * (mean**2 + variance) for weight, mean, variance in self._parts.tolist()) + 0.0

    @cached_property
    def symmetric(self) -> bool:
        return sorted(self._parts.tolist()) == sorted((self._parts * (1, -1, 1)).tolist())

    @cached_property
    def atoms(self) -> dict[float, float]:
        weights, values, _ = self._parts[self._parts[:, 2] == 0].T
        return {value: float(weights[values == value].sum()) for value in values.tolist()}

    @cached_property
    def continuous_weight(self) -> float:
        return sum(weight for weight, _, variance in self._parts.tolist() if variance) + 0.0

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        x, deviations = np.empty(size), np.empty(size)
        count = _choose_parts(rng.random(size), self._parts, x, deviations)
        _add_normals(rng.standard_normal(count), deviations, x)
        return x

    def _posterior(self, R: Array, sigma: Array | float, out: Array) -> float:
        return _posterior(R, sigma, self._kernel_parts, out)

    def _edges(self, sigma: Array) -> Array:
        weights, means, variances = self._parts.T
        spreads = variances + column(sigma)
        support = bump(means, np.sqrt(spreads)).reshape(*np.shape(sigma), -1)
        levels = np.log(weights) - 0.5 * np.log(spreads)
        # The posterior changes quickly where two parts are equally likely, so those points get edges too.
        crossings = []
        for j, k in itertools.combinations(range(len(means)), 2):
            # The log-odds of the two parts are a·r² + b·r + c, in r = R − (the mean of part j).
            gap, near, far = means[k] - means[j], spreads[..., j], spreads[..., k]
            a = (variances[j] - variances[k]) / (2 * near * far)
            b = -gap / far
            c = levels[..., j] - levels[..., k] + gap**2 / (2 * far)
            if variances[j] != variances[k]:
                slope = np.sqrt(np.maximum(b * b - 4 * a * c, abs(a)))
                crossings += [step(means[j] + (side * slope - b) / (2 * a), 1 / slope) for side in (-1, 1)]
            elif gap:
                crossings.append(step(means[j] - c / b, 1 / b))
        return within(support, *crossings)


@kernel
def _choose_parts(uniform: Array, parts: Array, means: Array, deviations: Array) -> int:
    """Write the mean and deviation of a random part for each entry. Return how many are not atoms."""
    levels, roots, count = np.cumsum(parts[:-1, 0]), np.sqrt(parts[:, 2]), 0
    for i in range(len(uniform)):
        part = 0
        for level in levels:
            part += uniform[i] >= level
        means[i], deviations[i] = parts[part, 1], roots[part]
        count += roots[part] > 0
    return count


@kernel
def _add_normals(normals: Array, deviations: Array, x: Array) -> None:
    """Add noise to the entries that are not atoms, using one of `normals` for each."""
    used = 0
    for i in range(len(x)):
        if used < len(normals):  # A test of `deviations[i]` would be mispredicted, and so slower.
            x[i] += deviations[i] * normals[used]
            used += deviations[i] > 0


@inline
def _part_posterior(R: float, sigma: float, part: Part) -> tuple[Weight, float, float]:
    """The joint density of R and this part, and the posterior mean and variance given the part."""
    weight, mean, variance = part
    shrink = variance / (variance + sigma)
    return (
        (log(weight) + log_normal(R - mean, variance + sigma), 1.0),
        mean + shrink * (R - mean),
        shrink * sigma,
    )


def _mixture_posterior(R: float, sigma: float, parts: tuple[Part, ...] | Array) -> Any:
    """The density of R, and the posterior mean and variance. Only kernels can call it: see `_unroll`."""


@overload(_mixture_posterior, strict=False, jit_options=INLINE)
def _unroll(R: Any, sigma: Any, parts: Any) -> Any:
    # Recursion on the tuple's type leaves no inner loop, which would keep the outer one from vectorising.
    def last(R: float, sigma: float, parts: tuple[Part, ...]) -> Any:
        return _part_posterior(R, sigma, parts[0])

    def several(R: float, sigma: float, parts: tuple[Part, ...]) -> Any:
        first, rest = _part_posterior(R, sigma, parts[0]), _mixture_posterior(R, sigma, parts[1:])
        return mix(first[0], first[1], first[2], rest[0], rest[1], rest[2])

    def many(R: float, sigma: float, parts: Array) -> Any:
        total = _part_posterior(R, sigma, (parts[0, 0], parts[0, 1], parts[0, 2]))
        for k in range(1, len(parts)):
            part = _part_posterior(R, sigma, (parts[k, 0], parts[k, 1], parts[k, 2]))
            total = mix(total[0], total[1], total[2], part[0], part[1], part[2])
        return total

    return many if isinstance(parts, types.Array) else several if len(parts) > 1 else last


@kernel
def _posterior(R: Array, sigma: Array | float, parts: tuple[Part, ...] | Array, out: Array) -> float:
    total = 0.0
    for i in range(R.size):
        z, mean, variance = _mixture_posterior(R[i], at(sigma, i), parts)
        total += store(out, i, log_of(z), mean, variance)
    return total
