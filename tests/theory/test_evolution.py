"""The solver for vector state evolution, on a spatially coupled chain and on maps with known answers."""

import math
from typing import NamedTuple

import numpy as np
import pytest

from ampsweep.models.branches import Branches
from ampsweep.models.evolution import TracedCurve, fixed_point, iterates, settle


def update(u, control, coupling):
    """Each block has the error 1/(1 + m̂)³, which leads to a jump, and is measured with its neighbours."""
    error = (1 + np.exp(u)) ** -3.0
    return np.log(control * coupling.T @ (1 / (1e-3 + coupling @ error)))


class Point(NamedTuple):
    residual: np.ndarray
    control: float
    error: float


class Chain(TracedCurve):
    """The general form: a point is the logarithm of the control, followed by the order parameters."""

    def __init__(self, coupling):
        self.coupling = coupling
        super().__init__(np.full(len(coupling) + 1, -6.0))

    def evaluate(self, point):
        control, u = math.exp(point[0]), point[1:]
        return Point(update(u, control, self.coupling) - u, control, np.mean((1 + np.exp(u)) ** -3.0))

    def stride(self, point):
        return 0.3

    def done(self, point):
        return point[0] > 1


def reached(control, coupling):
    states = iterates(lambda u: update(u, control, coupling), np.full(len(coupling), -20.0))
    return settle(states, lambda u: np.exp(-u))


def test_one_block_has_the_spinodal_of_its_closed_form():
    m_hat = np.linspace(0.3, 0.8, 100_001)
    spinodal = np.max(m_hat * (1e-3 + (1 + m_hat) ** -3))
    assert Branches(Chain(np.eye(1))).threshold_amp == pytest.approx(spinodal, rel=1e-8)


def test_a_chain_is_traced_to_where_its_iteration_ends_and_jumps():
    coupling = np.array([[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.0, 0.5, 0.5]])
    chain = Chain(coupling)
    found = Branches(chain)
    below, above = (reached(found.threshold_amp * f, coupling) for f in (0.999, 1.001))
    assert (above - below).max() > 2
    for u, f in ((below, 0.999), (above, 1.001)):
        np.testing.assert_allclose(chain.point(found.reached(found.threshold_amp * f))[1:], u, atol=1e-5)


def test_an_unstable_fixed_point_is_found():
    u = fixed_point(lambda u: np.array([u[0] ** 2, 3 * u[1] - u[0]]), np.array([1.1, 0.4]))
    np.testing.assert_allclose(u, [1, 0.5], atol=1e-8)


def test_a_map_without_a_fixed_point_or_a_limit_is_reported():
    with pytest.raises(FloatingPointError, match="no fixed point"):
        fixed_point(lambda u: u + 1, np.zeros(2))
    with pytest.raises(FloatingPointError, match="does not settle"):
        settle(iterates(lambda x: 3 - x, 1.0), lambda x: [x])


def test_an_iteration_ends_at_the_first_error_that_is_small_enough():
    assert settle(iterates(lambda x: x / 2, 1.0), lambda x: [x], enough=0.1) == 1 / 16
