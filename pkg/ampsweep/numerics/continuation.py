"""Systems of equations: one solution by Broyden's method, and a curve of solutions by continuation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.linalg import pinv

from ampsweep.numerics.jit import Array

Residual = Callable[[Array], Array]

# Residuals come from quadrature, so one this small is accepted once it has stopped falling.
_QUADRATURE_NOISE = 1e-5
# Directions in which the residual has a smaller slope are left alone: solving for them would amplify noise.
_LEAST_SLOPE = 1e-8
# A step is rejected if the cosine between the tangents at its two ends is below this.
_LEAST_COSINE = 0.97
# How far a point of the curve may lie from its first guess. Steps along the curve are held closer.
_RADIUS = 2.0


def broyden(
    residual: Residual, guess: Array, jacobian: Array, radius: float = math.inf, tolerance: float = 1e-9
) -> Array:
    """Solve `residual` = 0 by Broyden's method, at one evaluation a step.

    Parameters
    ----------
    residual
        The equations.
    guess
        Where to start.
    jacobian
        An estimate of the derivative. Any rows beyond the equations are constraints: every step is
        orthogonal to them.
    radius
        How far from `guess` the solution may lie.
    tolerance
        The norm of the residual that is small enough.

    Returns
    -------
    The solution. If none is found within 16 steps, `FloatingPointError` is raised.
    """
    point, value = guess, np.zeros(len(jacobian))
    best, least, stalled, step = guess, math.inf, 0, None
    for _ in range(16):
        found = residual(point)
        value[: len(found)] = found
        if step is not None:
            jacobian = jacobian + np.outer(value, step) / (step @ step)
        size = float(np.linalg.norm(value))
        # A step makes progress if it takes at least 30% off the smallest residual so far.
        stalled = stalled + 1 if size > 0.7 * least else 0
        if size < least:
            best, least = point, size
        # The first step can fail to improve only because its Jacobian is a guess, so wait for a second.
        if least < tolerance or (least < _QUADRATURE_NOISE and stalled > 1):
            return best
        step = pinv(jacobian, atol=_LEAST_SLOPE) @ -value
        point = point + step
        if not (step.any() and np.linalg.norm(point - guess) < radius):
            break
    raise FloatingPointError(f"no fixed point was found near {guess}")


class _Node(NamedTuple):
    point: Array
    jacobian: Array
    tangent: Array


class Path:
    """The curve on which n equations in n + 1 unknowns hold, by pseudo-arclength continuation.

    Each step goes along the tangent, and Broyden's method then returns to the curve. A step that fails is
    halved, and the next one is doubled where the curve is nearly straight.

    Parameters
    ----------
    residual
        The equations. It raises `FloatingPointError` where they have no value.
    start
        A point near the curve. The path leaves it in the direction in which the first unknown rises.
    stride
        The most that each unknown may change in a step from a given point.
    done
        Whether the path ends at a given point.
    difference
        The shift with which derivatives are taken by finite differences.
    shortest, most_steps
        The path is given up if its steps get shorter than `shortest`, or after `most_steps` steps.

    Attributes
    ----------
    points
        The nodes of the path, one in each row.
    t
        The length of the path up to each node, as a root mean square over the unknowns.
    complete
        False if the path was given up before it was `done`.
    """

    def __init__(
        self,
        residual: Residual,
        start: Array,
        stride: Callable[[Array], Array | float],
        done: Callable[[Array], bool],
        *,
        difference: float = 1e-4,
        shortest: float = 1e-8,
        most_steps: int = 5000,
    ) -> None:
        self._equations, self._difference = residual, difference
        ahead = np.eye(len(start))[0]
        jacobian = self._jacobian(start)
        self._orientation = np.linalg.det(np.vstack([jacobian, ahead]))
        nodes, length = [self._node(self._correct(start, jacobian, ahead, _RADIUS), ahead)], math.inf
        while not done(nodes[-1].point) and length >= shortest and len(nodes) <= most_steps:
            last = nodes[-1]
            length = min(length, 1 / np.max(abs(last.tangent) / stride(last.point)))
            try:
                nodes.append(self._step(last, length))
                length *= 2 if nodes[-1].tangent @ last.tangent > (3 + _LEAST_COSINE) / 4 else 1
            except FloatingPointError:
                length /= 2
        if len(nodes) == 1:
            raise FloatingPointError(f"the curve of fixed points cannot be followed from {start}")
        self.complete = done(nodes[-1].point)
        self.points, self._jacobians, tangents = map(np.array, zip(*nodes, strict=True))
        scale = math.sqrt(len(start))
        self.t = np.r_[0, np.cumsum(np.linalg.norm(np.diff(self.points, axis=0), axis=1))] / scale
        self._spline = CubicHermiteSpline(self.t, self.points, scale * tangents)

    def __call__(self, t: float) -> Array:
        """The solution at the length `t`, which may lie past the ends. The spline gives a first guess."""
        nearest = int(abs(self.t - t).argmin())
        if t == self.t[nearest]:
            return self.points[nearest]
        inside = np.clip(t, 0, self.t[-1])
        tangent = self._spline(inside, 1)
        guess = self._spline(inside) + (t - inside) * tangent
        return self._correct(guess, self._jacobians[nearest], tangent, _RADIUS + abs(t - inside))

    def _step(self, last: _Node, length: float) -> _Node:
        point, jacobian, tangent = last
        node = self._node(self._correct(point + length * tangent, jacobian, tangent, 0.3 * length), tangent)
        if not node.tangent @ tangent > _LEAST_COSINE:
            raise FloatingPointError("the step may have landed on another curve")
        return node

    def _residual(self, point: Array) -> Array:
        residual = self._equations(point)
        if not np.isfinite(residual).all():
            raise FloatingPointError(f"the equations have no value at {point}")
        return residual

    def _jacobian(self, point: Array) -> Array:
        shifted = [self._residual(point + shift) for shift in self._difference * np.eye(len(point))]
        return (np.array(shifted) - self._residual(point)).T / self._difference

    def _node(self, point: Array, heading: Array) -> _Node:
        """`point` with its tangent, which is the null vector of the Jacobian. `heading` is the last one."""
        jacobian = self._jacobian(point)
        _, slopes, directions = np.linalg.svd(jacobian)
        tangent, free = directions[-1], directions[np.sum(slopes > _LEAST_SLOPE) :]
        if len(free) > 1:  # The equations leave several directions open, so stay closest to the heading.
            tangent = free @ heading @ free
            return _Node(point, jacobian, tangent / np.linalg.norm(tangent))
        # This determinant has one sign all along the curve, which fixes the direction even in a sharp turn.
        forward = np.linalg.det(np.vstack([jacobian, tangent])) * self._orientation > 0
        return _Node(point, jacobian, tangent if forward else -tangent)

    def _correct(self, guess: Array, jacobian: Array, normal: Array, radius: float) -> Array:
        """The solution in the plane through `guess` that is orthogonal to `normal`."""
        return broyden(self._residual, guess, np.vstack([jacobian, normal]), radius)
