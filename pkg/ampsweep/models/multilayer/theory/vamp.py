"""State evolution of multi-layer VAMP (Fletcher and Rangan, arXiv:1706.09549), step by step as it runs.

Matrix k maps level k to z. Its linear step takes a message of variance a on its input and one of variance b
on z, and answers with the precision m̂ for its input and the variance V for z.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ampsweep.channels import averages
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.evolution import iterates
from ampsweep.models.glm.theory.linear_step import Input, Output, channel_variance, spectrum
from ampsweep.models.glm.theory.vamp_recursion import SHARPEST
from ampsweep.models.multilayer.stack import SILENT, Stack
from ampsweep.models.multilayer.theory.recursion import layer_averages, prior_variance
from ampsweep.numerics.jit import Array
from ampsweep.spectra.gram import Gram


class _State(NamedTuple):
    """After a pass outward: each level's error, and each matrix's a and its message on z."""

    error: Array
    a: Array
    z: list[Output]


def evolve_vamp(stack: Stack, ensemble: Ensemble, alpha: float) -> Iterator[Array]:
    """Each level's error after each iteration, for measurements from `ensemble` at this `alpha`."""
    grams = [spectrum(ensemble, alpha), *(spectrum(layer.ensemble, layer.ratio) for layer in stack.layers)]
    start = _outward(stack, grams, np.zeros(len(grams)), np.full(len(grams), SILENT))
    states = iterates(lambda state: _outward(stack, grams, *_inward(stack, grams, state)), start)
    return (state.error for state in states)


def _inward(stack: Stack, grams: list[Gram], state: _State) -> tuple[Array, Array]:
    """The pass from the data to the prior, which gives each matrix's m̂ and b."""
    m_hat, b = np.empty((2, len(grams)))
    for k, (level, gram, a, z) in enumerate(zip(stack.levels, grams, state.a, state.z, strict=True)):
        if k:
            fisher = layer_averages(stack, k, z.overlap, z.variance, m_hat[k - 1]).fisher
        else:
            fisher = averages.fisher(level.channel, z.overlap, z.variance)
        b[k] = channel_variance(level.channel, float(fisher), z.variance, 1 / m_hat[k - 1] if k else 0.0)
        m_hat[k] = 1 / max(a * gram.to_prior(b[k] / a), SHARPEST)
    return m_hat, b


def _outward(stack: Stack, grams: list[Gram], m_hat: Array, b: Array) -> _State:
    """The pass from the prior to the data."""
    state, z = _State(np.empty(len(grams)), np.empty(len(grams)), []), None
    overlap, error = stack.prior.overlap_and_mmse(m_hat[-1])
    for k in reversed(range(len(grams))):
        x = Input.of(m_hat[k], float(overlap), float(error), prior_variance(stack, k, z))
        a = max(x.variance, SHARPEST)
        kept, removed = grams[k].to_channel(max(b[k] / a, SHARPEST))
        z = Output(x.overlap + a * removed, max(a * kept, SHARPEST), math.nan)
        state.error[k], state.a[k] = error, a
        state.z.insert(0, z)
        if k:
            _, _, overlap, error = layer_averages(stack, k, z.overlap, z.variance, m_hat[k - 1])
    return state
