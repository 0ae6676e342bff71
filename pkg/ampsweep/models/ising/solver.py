"""The TAP equations for a matrix of the user's.

The memory-free iteration is built to be analysed, and at finite N it fails on a share of the matrices that
have a stable solution. Descending the TAP free energy does not.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse, special
from scipy.sparse.linalg import LinearOperator, minres

from ampsweep.core.errors import StudyError
from ampsweep.models.ising.spins import respond
from ampsweep.models.ising.theory import solution
from ampsweep.numerics.jit import Array
from ampsweep.spectra.diagonal import Diagonal
from ampsweep.spectra.limits import Semicircle

# The number of random starts that look for a second solution, where the theory doubts the first.
_RESTARTS = 6
# Values of `_condensate`: one that is usual at a critical point, and one that is beyond its scatter there.
_CRITICAL, _CONDENSED = 0.8, 1.75


@dataclass(frozen=True)
class TapSolution:
    """What `solve_tap` returns."""

    # m, the mean of each spin.
    magnetisation: Array
    # 1 − mean(m²).
    chi: float
    # R(χ), from the eigenvalues of J.
    onsager: float
    # Tr(A²) Tr(E²) on this sample. Near the edge of the stable phase it scatters widely around 1.
    rate: float
    # The root mean square of m − tanh(h + J m − R m).
    residual: float


def solve_tap(J: ArrayLike, h: ArrayLike) -> TapSolution:
    """The TAP magnetisations of p(s) ∝ exp(½ sᵀJs + sᵀh), for a dense matrix with random eigenvectors.

    Parameters
    ----------
    J
        The symmetric N × N couplings, including the inverse temperature.
    h
        The field: one number, or one for each spin.

    Returns
    -------
    A `TapSolution`, with the magnetisations and a measure of their stability.

    Raises
    ------
    StudyError
        If the input is not valid, or there is no stable solution. It is a `ValueError`.
    """
    landscape = _FreeEnergy(*_checked(J, h))
    # A fixed seed: it only moves the start off m = 0, which can be a saddle.
    rng, n = np.random.default_rng(0), landscape.h.size
    first = landscape.descend(np.tanh(landscape.h) + 1e-3 * rng.standard_normal(n))
    # Along an outlying eigenvector, such as a ferromagnet's, the reversed state can be the better one.
    best = min(first, landscape.descend(-first.magnetisation), key=lambda minimum: minimum.energy)
    found = landscape.polish(best.magnetisation)
    if objection := _instability(landscape.spectrum, landscape.h):
        # That theory takes all eigenvectors for random. A ferromagnet is stable nonetheless, if one
        # solution, far from any instability of its own, outweighs all others.
        if found.rate > 0.5 or _condensate(landscape.spectrum, found.chi) > _CRITICAL:
            raise _unstable(objection)
        starts = [-best.magnetisation, *rng.uniform(-1, 1, (_RESTARTS, n))]
        if not all(best.outweighs(landscape.descend(start)) for start in starts):
            raise _unstable("the TAP equations have several solutions of like weight")
    if not found.residual < 1e-9:
        raise _unstable(f"the best candidate leaves a residual of {found.residual:.1g}")
    return found


def _instability(spectrum: Diagonal, h: Array) -> str:
    """Why the replica-symmetric theory for these eigenvalues rules out a stable solution; "" if it does not.

    At finite N the de Almeida-Thouless line is blurred over a relative width of order N^(−1/3). So the
    couplings are first weakened by half of that, and a matrix on the line is accepted.
    """
    window, h = h.size ** (-1 / 3), np.clip(h, -50, 50)
    weaker = Diagonal((1 - 0.5 * window) * spectrum.values)
    found = solution(weaker, h)
    condensate = _condensate(weaker, found.chi)
    if condensate > _CONDENSED:
        return "the susceptibility diverges along the first eigenvector of J"
    if condensate > _CRITICAL and found.rate < 1:
        # With the pole this near, a few eigenvalues allow a solution that a continuous spectrum would not.
        # R' is smooth up to a square-root edge, so take it from a few windows away, where they do not matter.
        found = solution(Semicircle(math.sqrt(weaker.r_slope(found.chi / (1 + 4 * window)))), h)
    return "" if found.rate < 1 else f"Tr(A²)Tr(E²) is {found.rate:.3g} or more, and must be below 1"


def _condensate(spectrum: Diagonal, chi: float) -> float:
    """The top eigenvalue's share of χ, in units of N^(−1/3). It is large in an ordered phase."""
    weight = 1 / (1 - chi * (spectrum.bounds[1] - spectrum.r_transform(chi)))
    return weight / spectrum.values.size ** (2 / 3)


def _unstable(finding: str) -> StudyError:
    return StudyError(
        f"there is no stable solution: {finding}. J and h lie in an ordered phase or beyond the "
        "de Almeida-Thouless line; weaker couplings or a stronger field bring them back"
    )


def _checked(J: ArrayLike, h: ArrayLike) -> tuple[Array, Array]:
    """J as a symmetric array and h with one entry for each spin, or a `StudyError` that says why not."""
    couplings, field = _numbers("J", J), _numbers("h", h)
    if couplings.ndim != 2 or couplings.shape[0] != couplings.shape[1] or not couplings.size:
        raise StudyError(f"`J` must be a square matrix, but it has shape {couplings.shape}")
    n = len(couplings)
    if field.shape not in ((), (1,), (n,), (n, 1), (1, n)):
        raise StudyError(f"`h` must be one number or {n}, one for each spin, but it has shape {field.shape}")
    mismatch = np.abs(couplings - couplings.T)
    # Loose enough for a matrix that was computed in single precision.
    if mismatch.max() > 1e-5 * np.abs(couplings).max():
        i, j = np.unravel_index(mismatch.argmax(), mismatch.shape)
        raise StudyError(
            f"`J` is not symmetric: J[{i}, {j}] = {couplings[i, j]:.6g} "
            f"but J[{j}, {i}] = {couplings[j, i]:.6g}"
        )
    couplings = (couplings + couplings.T) / 2
    # The diagonal does not change p(s), but TAP would take an uneven one for a field. A rotation-invariant
    # matrix's own, with twice the variance of the other entries, is as harmless as any finite-size term.
    diagonal = couplings.diagonal()
    if diagonal.var() > 5 * (np.vdot(couplings, couplings) - diagonal @ diagonal) / n**2:
        np.fill_diagonal(couplings, 0)
    return couplings, np.broadcast_to(field.ravel(), n)


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values.toarray() if sparse.issparse(values) else values)  # type: ignore[union-attr]
    except ValueError:
        raise StudyError(f"`{name}` has rows of unequal length") from None
    if array.dtype.kind not in "biuf":
        raise StudyError(f"`{name}` must hold real numbers, but its entries are of type {array.dtype}")
    if not np.isfinite(array).all():
        raise StudyError(f"`{name}` is not finite: it holds NaN or infinity")
    return np.asarray(array, float)


class _Minimum(NamedTuple):
    magnetisation: Array
    energy: float

    def outweighs(self, other: "_Minimum") -> bool:
        """Whether `other` is the same solution, or one with under 1% of its weight."""
        distance = float(np.mean((self.magnetisation - other.magnetisation) ** 2))
        return distance < 1e-6 or other.energy > self.energy + 5


class _FreeEnergy:
    """F(m) = −½ mᵀJm − hᵀm − Σ entropy(m_i) − (N/2) ∫₀^χ R, with χ = 1 − mean(m²)."""

    def __init__(self, couplings: Array, h: Array) -> None:
        self.couplings, self.h = couplings, h
        self.spectrum = Diagonal(np.linalg.eigvalsh(couplings))

    def descend(self, magnetisation: Array) -> _Minimum:
        """Minimise F over angles with m = sin θ. They have no bounds, and the entropy is smooth in them."""
        start = np.arcsin(np.clip(magnetisation, -0.99, 0.99))
        options = {"ftol": 1e-15, "gtol": 1e-7, "maxcor": 20}
        found = optimize.minimize(self._evaluate, start, jac=True, method="L-BFGS-B", options=options)
        return _Minimum(np.sin(found.x), found.fun)

    def polish(self, magnetisation: Array) -> TapSolution:
        """Newton's method on the cavity fields, for the digits that differences of F cannot resolve."""
        onsager = self.spectrum.r_transform(1 - np.mean(magnetisation**2))
        field = self.h + self.couplings @ magnetisation - onsager * magnetisation
        best = None
        for _ in range(30):
            found, field = self._newton(field)
            if best and best.residual < 1e-12 and found.residual >= best.residual / 2:
                break
            best = found if not best or found.residual < best.residual else best
        assert best
        return best

    def _evaluate(self, angles: Array) -> tuple[float, Array]:
        """F and its gradient in the angles."""
        m, cosine = np.sin(angles), np.cos(angles)
        chi = float(np.mean(cosine**2))
        onsager, coupled = self.spectrum.r_transform(chi), self.couplings @ m
        entropy = special.entr((1 + m) / 2) + special.entr((1 - m) / 2)
        reaction = chi * onsager - np.log1p(chi * (onsager - self.spectrum.values))
        energy = -m @ (coupled / 2 + self.h) - entropy.sum() - reaction.sum() / 2
        return energy, cosine * (np.arcsinh(m / np.abs(cosine)) - self.h - coupled + onsager * m)

    def _newton(self, field: Array) -> tuple[TapSolution, Array]:
        """The solution that the total fields h + γ give, and those fields after a Newton step."""
        m, (_, slope, chi) = np.tanh(field), respond(field)
        onsager, square = self.spectrum.centre(chi)
        target = self.h + self.couplings @ m - onsager * m
        residual = math.sqrt(np.mean((m - np.tanh(target)) ** 2))
        feedback, root = 2 * square / (1 + chi**2 * square) / m.size, np.sqrt(slope)

        def response(change: Array) -> Array:
            return self.couplings @ change - onsager * change + feedback * (m @ change) * m

        hessian = LinearOperator(self.couplings.shape, lambda x: x - root * response(root * x), dtype=float)
        scaled = minres(hessian, root * (target - field), rtol=1e-10)[0]
        found = TapSolution(m, chi, onsager, square * float(slope.var()), residual)
        return found, target + response(root * scaled)
