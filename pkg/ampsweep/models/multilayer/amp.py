"""Multi-layer AMP and VAMP: the single-layer algorithm at every level, with each layer as a denoiser."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ampsweep.message_passing import gamp, vamp
from ampsweep.message_passing.layers import LayerDenoiser, LayerOutput
from ampsweep.message_passing.protocols import Denoiser
from ampsweep.message_passing.ridge import SpectralStep
from ampsweep.message_passing.safeguards import SYMMETRIC_DAMPING, GampSafeguards, VampSafeguards
from ampsweep.message_passing.scalar import ChannelOutput, PriorDenoiser, nudge_size, vamp_output
from ampsweep.models.multilayer.stack import SILENT, Stack
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.factored import Factored


def nudges(stack: Stack, matrices: Sequence[Operator]) -> list[float]:
    """The size of each level's random start. It is zero unless knowing nothing is a fixed point there."""
    *outer, deepest = stack.levels
    variances = [level.power * level.blind for level in outer]
    variances.append(stack.prior.variance * (stack.prior.symmetric and deepest.even))
    return [
        nudge_size(variance, matrix.shape[1]) for variance, matrix in zip(variances, matrices, strict=True)
    ]


def setup(
    algorithm: Any, stack: Stack, matrices: Sequence[Operator], row_entries: Sequence[float | None], y: Array
) -> Any:
    """The `Setup` of the outermost level, whose denoiser holds those of the others.

    Parameters
    ----------
    algorithm
        The module `gamp` or `vamp`.
    matrices, row_entries
        F and then each layer's matrix, and `Ensemble.row_entries` of each. VAMP needs them `Factored`.
    """
    sizes = nudges(stack, matrices)
    denoiser: Denoiser = PriorDenoiser(stack.prior, (matrices[-1].shape[1],), sizes[-1])
    for k, level in reversed(list(enumerate(stack.levels))):
        (rows, columns), symmetric = matrices[k].shape, sizes[k] > 0
        hidden = LayerOutput(level.channel, np.zeros(rows), SILENT) if k else None
        made: gamp.Setup | vamp.Setup
        if algorithm is gamp:
            safeguards = GampSafeguards(columns, level.power, level.even, symmetric, row_entries[k])
            made = gamp.Setup(
                denoiser, gamp.LinearStep(matrices[k]), hidden or ChannelOutput(level.channel, y), safeguards
            )
        else:
            made = vamp.Setup(
                denoiser,
                SpectralStep(cast(Factored, matrices[k])),
                hidden or vamp_output(level.channel, y),
                VampSafeguards(level.power, level.even, symmetric),
                damping=SYMMETRIC_DAMPING if symmetric else 0.0,
            )
        if k:
            denoiser = LayerDenoiser(
                algorithm, made, sizes[k - 1], hides_sign=level.centred and level.channel.even
            )
    return made
