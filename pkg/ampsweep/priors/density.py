"""A prior that is given by its density, with all else found by quadrature."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ampsweep.core.errors import StudyError
from ampsweep.numerics.adaptive import Index, integrate
from ampsweep.numerics.broadcast import in_blocks
from ampsweep.numerics.elementary import store
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import bump, column, join, panels, within
from ampsweep.numerics.survey import PROBES, checked, smooth_panels
from ampsweep.priors.base import Prior

# Panel edges in units of √Σ. Those around an atom are closest where it stops being the likelier cause of R.
_EDGES_AROUND_R = np.array([-14, -8, -4.5, -2, 0, 2, 4.5, 8, 14])
_EDGES_AROUND_ATOM = np.array([-9, *np.arange(-7.5, -2, 0.75), -1.25, 0, 1.25, *np.arange(2.25, 8, 0.75), 9])


class _Survey(NamedTuple):
    """What scanning the density has found. It is smooth between the edges, and not at the kinks."""

    edges: Array
    kinks: Array
    mean: float
    second_moment: float
    symmetric: bool
    # The distribution function of the continuous part is `levels` at `values`. Sampling inverts it.
    levels: Array
    values: Array


@dataclass(frozen=True)
class DensityPrior(Prior):
    """Define `log_density`, and `atoms` if there are any."""

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """The density of x given that it is not an atom, so it integrates to one.

        Parameters
        ----------
        x
            An array of any shape.

        Returns
        -------
        The logarithm of the density at each x. It is −inf outside the support.
        """

    @property
    def mean(self) -> float:
        return _survey(self).mean

    @property
    def second_moment(self) -> float:
        return _survey(self).second_moment

    @property
    def symmetric(self) -> bool:
        return _survey(self).symmetric

    @property
    def continuous_weight(self) -> float:
        return 1.0 - sum(self.atoms.values())

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        x = np.interp(rng.random(size), _survey(self).levels, _survey(self).values)
        part = rng.choice(len(self.atoms) + 1, size, p=[*self.atoms.values(), self.continuous_weight])
        return np.where(part < len(self.atoms), np.array([*self.atoms, 0.0])[part], x)

    def denoise(self, R: Array, sigma: float) -> tuple[Array, float]:
        # For a long vector it is cheaper to interpolate between nodes that resolve the posterior.
        grid = np.unique(panels(self._edges(np.asarray(sigma)), 12)[0]) if 1e-18 < sigma < np.inf else R
        if R.size <= grid.size:
            return super().denoise(R, sigma)
        grid = grid[np.diff(grid, prepend=-np.inf) > 1e-3 * min(sigma, self.variance) ** 0.5]
        mean, variance = CubicSpline(grid, self.posterior(grid, sigma)[1:], axis=1)(R)
        outside = ~((grid[0] <= R) & (grid[-1] >= R))
        _, mean[outside], variance[outside] = self.posterior(R[outside], sigma)
        return mean, float(np.maximum(variance, 0).mean())

    def _posterior(self, R: Array, sigma: Array | float, out: Array) -> float:
        return float(store(out, slice(None), *in_blocks(self._integrate, 128, R, sigma)).sum())

    def _integrate(self, R: Array, sigma: Array) -> tuple[Array, Array, Array]:
        # If Σ is small, nodes are offsets from R and not from zero, so that they keep their digits.
        origin = np.where(sigma < self.variance, R, 0.0)
        centre = R - origin

        def integrand(owner: Index, offset: Array) -> list[Array]:
            log_density = checked(self, "log_density", allow_nan=True, x=origin[owner] + offset)
            return [log_density - (offset - centre[owner]) ** 2 / (2 * sigma[owner])]

        around_R = column(centre) + column(np.sqrt(sigma)) * _EDGES_AROUND_R
        edges = join(_survey(self).edges - column(origin), around_R)
        found = integrate(integrand, edges, 1e-7)
        with np.errstate(divide="ignore", invalid="ignore"):
            offset, variance = found.moments(found.weight)
            atoms, masses = column(list(self.atoms)), column(list(self.atoms.values()))
            log_atoms = np.log(masses) - (R - atoms) ** 2 / (2 * sigma)
            logs = np.vstack([found.log_total + np.log(self.continuous_weight), log_atoms])
            shares = np.exp(logs - logs.max(0))
            total = shares.sum(0)
        shares /= total
        means = np.vstack([origin + offset, atoms + np.zeros(R.size)])
        mean = (shares * means).sum(0)
        log_z = logs.max(0) + np.log(total / np.sqrt(2 * np.pi * sigma))
        return log_z, mean, shares[0] * variance + (shares * (means - mean) ** 2).sum(0)

    def _edges(self, sigma: Array) -> Array:
        survey, deviation = _survey(self), np.sqrt(sigma)
        ends = survey.edges[[0, -1]] + 9 * column(deviation) * (-1, 1)
        support = join(ends, *(atom + column(deviation) * _EDGES_AROUND_ATOM for atom in self.atoms))
        kinks = [
            bump(kink, deviation)
            for kink in survey.kinks
            if not np.isclose(kink, list(self.atoms), atol=1e-6).any()
        ]
        return within(support, survey.edges, bump(self.mean, np.sqrt(sigma + self.variance)), *kinks)


@lru_cache(maxsize=256)
def _survey(prior: DensityPrior) -> _Survey:
    """Find the density's support, kinks and moments, and refuse one that is not a probability law."""
    owner, atoms = type(prior).__name__, prior.atoms
    if not isinstance(atoms, dict) or not np.isfinite([*atoms.items()]).all():
        raise StudyError(
            f"`{owner}.atoms` is {atoms!r}: it must be a dict from values to their probabilities"
        )
    what, weight = f"the density in `{owner}.log_density`", prior.continuous_weight
    if not 0 < weight <= 1 or min(prior.atoms.values(), default=0) < 0:
        raise StudyError(
            f"the atoms leave {what} a weight of {weight:g}. For atoms alone, use `MixturePrior`"
        )

    def density(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(checked(prior, "log_density", x=x))

    scanned = density(PROBES)
    if not np.isfinite(scanned).all():
        raise StudyError(f"{what} is infinite at x = {PROBES[scanned.argmax()]:.6g}")
    if not scanned.any():
        raise StudyError(f"{what} is zero wherever it was tried, from −1e6 to 1e6")
    power = scanned * PROBES**2 * np.gradient(PROBES)
    if power[abs(PROBES) > 1e5].sum() > 1e-4 * power.sum():
        raise StudyError(f"{what} has tails too heavy for a second moment")
    first, last = np.flatnonzero((power > 1e-15 * power.max()) | (scanned > 1e-15 * scanned.max()))[[0, -1]]
    low, high = PROBES[max(first - 1, 0)], PROBES[min(last + 1, PROBES.size - 1)]
    # The panels must also resolve x³ times the density, since heavy tails add to the second moment.
    scale = scanned.max() / (scanned * abs(PROBES) ** 3).max()
    edges, kinks = smooth_panels(lambda x: density(x) * [np.ones_like(x), scale * x**3], low, high, what)
    values = np.append(column(edges[:-1]) + column(np.diff(edges)) * np.arange(4096) / 4096, high)
    x, dx = panels(values, 2)
    mass = density(x) * dx
    if abs(mass.sum() - 1) > 1e-6:
        raise StudyError(f"{what} integrates to {mass.sum():.7g}, not to one (the atoms are counted apart)")
    mean, second = (weight * mass @ x**k + sum(p * a**k for a, p in prior.atoms.items()) for k in (1, 2))
    symmetric = np.allclose(scanned, scanned[::-1], rtol=1e-9, atol=0) and all(
        prior.atoms.get(-atom) == p for atom, p in prior.atoms.items()
    )
    levels = np.append(0, np.cumsum(mass)[1::2]) / mass.sum()
    return _Survey(edges, kinks, 0.0 if symmetric else float(mean), float(second), symmetric, levels, values)
