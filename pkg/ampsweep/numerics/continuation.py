"""Pseudo-arclength continuation: the curve on which n equations in n + 1 unknowns hold."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.linalg import pinv

from ampsweep.numerics.jit import Array

Residual = Callable[[Array], Array]

_TOLERANCE = 1e-9
# Residuals come from quadrature. One this small is accepted once it has stopped falling.
_NOISE = 1e-5
# A direction in which the residual has a smaller slope is marginal. To solve for it would chase noise.
_MARGINAL = 1e-8
# The least cosine between the tangents at the two ends of a step.
_STRAIGHT = 0.97
# How far a point may be from its first guess, except in a step.
_REACH = 2.0


class _Node(NamedTuple):
    point: Array
    jacobian: Array
    tangent: Array


class Path:
    """It starts near `start`, with the first unknown rising, and ends at the first point that is `done`.

    `t` is the length so far, as a root mean square over the unknowns. `stride` gives the most that each
    unknown may change in a step from a point, and `difference` is the shift from which slopes are taken.
    The path ends early, and is not `complete`, after `most_steps` or if its steps get below `shortest`.
    `residual` raises `FloatingPointError` where it has no value, as the path does where it finds no point.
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
        nodes, length = [self._node(self._correct(start, jacobian, ahead, _REACH), ahead)], math.inf
        while not done(nodes[-1].point) and length >= shortest and len(nodes) <= most_steps:
            last = nodes[-1]
            length = min(length, 1 / np.max(abs(last.tangent) / stride(last.point)))
            try:
                nodes.append(self._step(last, length))
                length *= 2 if nodes[-1].tangent @ last.tangent > (3 + _STRAIGHT) / 4 else 1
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
        """The point at `t`. The spline, or past its ends their tangent, only gives a first guess."""
        nearest = int(abs(self.t - t).argmin())
        if t == self.t[nearest]:
            return self.points[nearest]
        inside = np.clip(t, 0, self.t[-1])
        tangent = self._spline(inside, 1)
        guess = self._spline(inside) + (t - inside) * tangent
        return self._correct(guess, self._jacobians[nearest], tangent, _REACH + abs(t - inside))

    def _step(self, last: _Node, length: float) -> _Node:
        point, jacobian, tangent = last
        node = self._node(self._correct(point + length * tangent, jacobian, tangent, 0.3 * length), tangent)
        if not node.tangent @ tangent > _STRAIGHT:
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
        jacobian = self._jacobian(point)
        _, slopes, directions = np.linalg.svd(jacobian)
        tangent, free = directions[-1], directions[np.sum(slopes > _MARGINAL) :]
        if len(free) > 1:  # The equations leave more than one direction open, so keep to the earlier one.
            tangent = free @ heading @ free
            return _Node(point, jacobian, tangent / np.linalg.norm(tangent))
        # The sign of this determinant is the same all along the curve, so a jump across a hairpin shows.
        forward = np.linalg.det(np.vstack([jacobian, tangent])) * self._orientation > 0
        return _Node(point, jacobian, tangent if forward else -tangent)

    def _correct(self, guess: Array, jacobian: Array, normal: Array, reach: float) -> Array:
        """Broyden's method, in the plane through `guess` across `normal`, and within `reach` of it."""
        point, residual = guess, self._residual(guess)
        best, least, idle = guess, math.inf, 0
        for _ in range(16):
            size = float(np.linalg.norm(residual))
            idle = idle + 1 if size > 0.7 * least else 0
            if size < least:
                best, least = point, size
            # One idle step proves nothing: the Jacobian that it starts from is that of another point.
            if least < _TOLERANCE or (least < _NOISE and idle > 1):
                return best
            step = pinv(np.vstack([jacobian, normal]), atol=_MARGINAL) @ np.append(-residual, 0)
            if not np.linalg.norm(point + step - guess) < reach:
                break
            residual = self._residual(point + step)
            point, jacobian = point + step, jacobian + np.outer(residual, step) / (step @ step)
        raise FloatingPointError(f"no fixed point was found near {guess}")
