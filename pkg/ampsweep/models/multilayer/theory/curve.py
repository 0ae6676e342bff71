"""The curve on which all fixed points lie, at any depth.

With u = ln m̂ for each level, the layers give one equation fewer than there are unknowns, and α follows from
the signal's m̂. The curve of solutions may reach an exact signal while a deeper level is still unknown, and
return from there with that level known better. So it falls into pieces, of which AMP meets only the first.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ampsweep.channels import averages
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.branches import FixedPoints
from ampsweep.models.evolution import TracedCurve
from ampsweep.models.glm.theory import linear_step
from ampsweep.models.glm.theory.curve import BayesCurve, recovery_limit
from ampsweep.models.multilayer.stack import Stack
from ampsweep.models.multilayer.theory import recursion
from ampsweep.models.multilayer.theory.recursion import RESOLUTION, Estimates
from ampsweep.numerics.jit import Array

# The range of u = ln m̂ that is traced. m̂ is measured in units in which a level's entries have size one.
_FIRST, _LAST = -16.0, 30.0
# A discrete vector counts as exact below this error, as a share of Q.
_EXACT = 1e-20


class Levels(NamedTuple):
    """A fixed point, with an entry for each level."""

    m_hat: Array
    overlap: Array
    error: Array


class StackPoint(NamedTuple):
    """One pass through the layers. The control is the signal's m̂."""

    residual: Array
    control: float
    error: float
    m_hat: Array
    estimates: Estimates


class StackCurve(TracedCurve[StackPoint]):
    """The fixed points of the layers as the signal's m̂ changes, with all pieces joined into one path.

    A piece ends where the signal is exact. To find the next piece, the path goes on in an artificial way:
    past u = `_LAST` a message stops getting sharper, and the layer that it enters is made wider instead.
    Those points solve no real problem, but they lead to the next fixed point of the deeper levels.
    """

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.power = np.array([level.power for level in stack.levels])
        self._unit = np.append(self.power[:-1], self.power[-1] / stack.prior.sparsity)
        start = recursion.from_signal(stack, recursion.uninformed(stack), math.exp(_FIRST) / self._unit[0])
        super().__init__(np.log(start * self._unit))
        if not self.path.complete:
            raise FloatingPointError(f"the curve of fixed points is lost past {self.path.points[-1]}")

    def evaluate(self, point: Array) -> StackPoint:
        widening, m_hat = _widening(point), np.exp(point) / self._unit
        estimates = recursion.from_prior(self.stack, np.exp(point - widening) / self._unit, np.exp(widening))
        residual = np.log(estimates.replies * self._unit[1:]) - point[1:]
        return StackPoint(residual, m_hat[0], estimates.error[0], m_hat, estimates)

    def stride(self, point: Array) -> Array:
        # Folds occur at moderate m̂, so steps are short there. They are longer between the pieces.
        features = (point > -4) & (point < 7)
        return np.where(features, 0.3, 1.5) if self.on_piece(point) else np.where(features, 0.6, 4.0)

    def done(self, point: Array) -> bool:
        """The curve ends once the deepest level is known, or all but known, and the last piece is over."""
        deepest_known = point[-1] > 20 or self.state(point).estimates.error[-1] < _EXACT * self.power[-1]
        return deepest_known and not self.on_piece(point)

    def on_piece(self, point: Array) -> bool:
        """False on the stretches that only join the pieces."""
        return point.max() < _LAST and self.state(point).error > _EXACT * self.power[0]

    def knows_discrete_input(self, t: float) -> bool:
        """Whether the input of a noiseless jump, such as `sign`, is exact, and with it the signal.

        As in the binary perceptron, that needs only a finite precision, however noisy the measurements are.
        """
        for level, error in zip(self.stack.levels[1:], self.at(t).estimates.error[1:], strict=True):
            if not level.channel.noiseless:
                break
            if level.channel.divergence == 0.5 and error < RESOLUTION * level.power:
                return True
        return False

    def levels(self, t: float) -> Levels:
        """The order parameters of the fixed point at `t`."""
        state = self.at(t)
        return Levels(state.m_hat, state.estimates.overlap, state.estimates.error)

    def information(self, t: float) -> float:
        """The mutual information between the signal and its message, at the fixed point `t`."""
        state = self.at(t)
        return recursion.information(self.stack, state.m_hat, state.estimates)


def _widening(u: Array) -> Array:
    """The logarithm of the factor by which a layer is widened. It sets in smoothly at `_LAST`."""
    excess = np.maximum(u - _LAST, 0)
    return excess - np.tanh(excess)


@dataclass(frozen=True, eq=False)
class Piece(FixedPoints):
    """The stretch of `curve` with the nodes `t`, as a curve in α for measurements from `ensemble`.

    Beyond the nodes, every quantity is extrapolated as a power law.
    """

    curve: StackCurve
    t: Array
    ensemble: Ensemble

    ceiling = BayesCurve.ceiling

    @property
    def symmetric(self) -> bool:
        return self.t[0] == 0 and self.curve.stack.levels[0].blind

    @cached_property
    def limit(self) -> float:
        """The α at which this piece reaches zero error, from the signal's degrees of freedom at its end."""
        if self.curve.knows_discrete_input(self.t[-1]):
            return 0.0
        channel, end = self.curve.stack.levels[0].channel, self.curve.levels(self.t[-1])
        freedom = self._freedom(end)
        return linear_step.limit_with_rank(self.ensemble, recovery_limit(freedom, channel), freedom)

    def _freedom(self, end: Levels) -> float:
        """The signal's degrees of freedom per entry, which is the limit of m̂·V.

        Each layer has two possible counts. The one that is closer to m̂·V at the `end` of the piece applies.
        """
        stack = self.curve.stack
        freedom = stack.prior.continuous_weight
        for k in range(len(stack.layers), 0, -1):
            channel, layer = stack.levels[k].channel, stack.layers[k - 1]
            # If the input is recovered, the outputs share its degrees of freedom. If not, every output that
            # takes a continuous value has one of its own.
            inherited = min(freedom, linear_step.spectrum(layer.ensemble, layer.ratio).rank) / layer.ratio
            own = 0.0 if channel.discrete else replace(channel, noise=0.0).exact_share or 1.0
            seen = end.m_hat[k - 1] * end.error[k - 1]
            freedom = inherited if abs(inherited - seen) < abs(own - seen) else own
        return freedom

    def grid(self) -> Array:
        return self.t

    def control(self, t: Array) -> Array:
        """The α for which each `t` is a fixed point. For independent entries it is m̂/G."""
        channel, points = self.curve.stack.levels[0].channel, [self.point(one) for one in t]
        m_hat, overlap, error = np.array(points)[:, :, 0].T
        alpha = m_hat / averages.fisher(channel, overlap, error)
        if not self.ensemble.iid:
            for i, x in enumerate(map(self._signal, points)):
                # With no degrees of freedom left, the spectrum no longer matters.
                alpha[i] = linear_step.alpha_at_rest(self.ensemble, channel, x) if x.freedom else alpha[i]
        # Where the tail has reached its limit, errors of quadrature would pass for spinodals.
        flat = np.isclose(self.limit, alpha, rtol=1e-5, atol=0) & (error < 1e-5 * self.curve.power[0])
        return np.where(flat, self.limit, alpha)

    def error(self, t: float) -> float:
        return float(self.point(t).error[0])

    def point(self, t: float) -> Levels:
        """The fixed point at `t`, which may be infinite."""
        curve, power = self.curve, self.curve.power
        if self.t[0] <= t <= self.t[-1]:
            return curve.levels(t)
        if t == -math.inf:
            return Levels(0 * power, 0 * power, power)
        near, far = self.t[:2] if t < self.t[0] else self.t[:-3:-1]
        # The logarithms of (m̂, overlap, error) at the nearer end and at the node next to it.
        end, before = (np.log(np.maximum(curve.levels(node), 1e-300)) for node in (near, far))
        if t < math.inf:
            return Levels(*np.exp(np.minimum(end + (end - before) * (t - near) / (near - far), 700)))
        # A level whose error has stopped falling stays unknown, although the signal is exact.
        error = np.where((end[2] < before[2] - 0.01) | (end[2] < np.log(_EXACT * power)), 0, np.exp(end[2]))
        error[0] = 0.0
        return Levels(math.inf * power, power - error, error)

    def free_entropy(self, t: float, alpha: float) -> float:
        """αΦ_out − I − B/2, as for one layer. B is the `log_volume` of F, or −m̂V for independent entries."""
        if t == math.inf and alpha <= self.limit:
            t = self.t[-1]
        point = self.point(t)
        z = self._measured(point, alpha) if math.isfinite(t) else (point.overlap[0], point.error[0])
        measured = alpha * float(averages.free_entropy(self.curve.stack.levels[0].channel, z[0], z[1]))
        if t == -math.inf or measured == math.inf:
            return measured
        node = float(np.clip(t, self.t[0], self.t[-1]))
        known = self.curve.levels(node)
        signal = -self._measured(known, alpha).log_volume / 2 - self.curve.information(node)
        if self.t[-1] < t < math.inf:
            # Past the last node each degree of freedom adds ½ ln m̂ to the information.
            signal -= self._freedom(known) * math.log(point.m_hat[0] / known.m_hat[0]) / 2
        return float(signal + measured)

    def _signal(self, point: Levels) -> linear_step.Input:
        """The signal's message to F."""
        m_hat, overlap, error = (float(values[0]) for values in point)
        return linear_step.Input.of(m_hat, overlap, error, self.curve.power[0])

    def _measured(self, point: Levels, alpha: float) -> linear_step.Output:
        """The message from F to the measurements' channel."""
        if self.ensemble.iid:
            return linear_step.Output(point.overlap[0], point.error[0], -point.m_hat[0] * point.error[0])
        return linear_step.output(linear_step.spectrum(self.ensemble, alpha), self._signal(point))


@lru_cache(maxsize=256)
def pieces(stack: Stack, ensemble: Ensemble) -> tuple[Piece, ...]:
    """The pieces of the curve for measurements from `ensemble`, starting with the least informed."""
    curve = StackCurve(stack)
    nodes = zip(curve.path.t, map(curve.on_piece, curve.path.points), strict=True)
    groups = [np.array([t for t, _ in group]) for real, group in groupby(nodes, lambda node: node[1]) if real]
    # Once a discrete input is exact the quadrature no longer resolves it, and would show a false branch.
    ends = [next((i + 1 for i, at in enumerate(t) if curve.knows_discrete_input(at)), None) for t in groups]
    first, *later = (t[:end] for t, end in zip(groups, ends, strict=True))
    found = [Piece(curve, first, ensemble)]
    for t in (t for t in later if len(t) > 2):
        # A later piece starts where a deeper level is unstable, so it is cut where α first falls.
        falling = np.flatnonzero(np.diff(np.log(Piece(curve, t, ensemble).control(t))) < -1e-5)
        found += [Piece(curve, t[falling[0] :], ensemble)] if falling.size else []
    return tuple(found)
