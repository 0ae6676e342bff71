"""Channels whose output has a density, perhaps beside atoms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.averages import nodes, panel_edges
from ampsweep.channels.base import Channel
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import column, join, normal_rule, panels, within


@dataclass(frozen=True)
class ContinuousChannel(Channel):
    """Its averages are double integrals, over ω and over y."""

    _block_size = 2

    @property
    def _atoms(self) -> tuple[float, ...]:
        """The values of y that have a probability above zero. There the likelihood is not a density."""
        return ()


@nodes.register
def _nodes(
    channel: ContinuousChannel,
    q: ArrayLike,
    S: Array,
    slope: Array,
    student: Channel | None,
    student_S: Array,
) -> tuple[Array, Array, Array]:
    omega, omega_weight = normal_rule(q, *panel_edges(channel, S, slope, student, student_S))
    features = [] if student is None else [student._output_edges(omega, column(student_S), 0.0)]
    y, y_weight = panels(within(channel._output_edges(column(slope) * omega, column(S), 0.0), *features))
    if channel._atoms:
        y, y_weight = join(np.array(channel._atoms), y), join(np.ones(len(channel._atoms)), y_weight)
    shape, weight = (*omega.shape[:-1], -1), column(omega_weight) * y_weight
    return np.repeat(omega, y.shape[-1], -1), y.reshape(shape), weight.reshape(shape)
