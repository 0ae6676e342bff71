"""Channels whose output has a density, perhaps beside atoms."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ampsweep.channels.averages import nodes, panel_edges
from ampsweep.channels.base import Channel
from ampsweep.numerics.jit import Array
from ampsweep.numerics.quadrature import column, join, normal_rule, panels, within


@dataclass(frozen=True)
class ContinuousChannel(Channel):
    _block_size: ClassVar[int] = 2

    @property
    def _atoms(self) -> tuple[float, ...]:
        """Outputs at which the likelihood is a probability, not a density."""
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
    omega, outer = normal_rule(q, *panel_edges(channel, S, slope, student, student_S))
    features = [] if student is None else [student._output_edges(omega, column(student_S), 0.0)]
    y, inner = panels(within(channel._output_edges(column(slope) * omega, column(S), 0.0), *features))
    if channel._atoms:
        y, inner = join(np.array(channel._atoms), y), join(np.ones(len(channel._atoms)), inner)
    shape = (*omega.shape[:-1], -1)
    return np.repeat(omega, y.shape[-1], -1), y.reshape(shape), (column(outer) * inner).reshape(shape)
