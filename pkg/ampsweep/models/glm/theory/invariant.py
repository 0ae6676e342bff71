"""The fixed points of Bayes-optimal inference for a rotation-invariant matrix; see `linear_step`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ampsweep.channels import averages
from ampsweep.channels.base import Channel
from ampsweep.ensembles.base import Ensemble
from ampsweep.models.glm.theory import linear_step
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.optimum import Optimum
from ampsweep.numerics.jit import Array
from ampsweep.priors.base import Prior
from ampsweep.spectra.gram import Gram


@dataclass(frozen=True)
class InvariantCurve(BayesCurve):
    ensemble: Ensemble

    @cached_property
    def limit(self) -> float:
        return linear_step.limit_with_rank(self.ensemble, super().limit, self.prior.continuous_weight)

    def spectrum(self, alpha: float) -> Gram:
        return linear_step.spectrum(self.ensemble, alpha)

    def control(self, t: Array) -> Array:
        iid = super().control
        # With no degrees of freedom left, the spectrum no longer matters.
        alphas = [
            linear_step.alpha_at_rest(self.ensemble, self.channel, x)
            if x.freedom
            else float(iid(np.array(place)))
            for place, x in zip(np.ravel(t).tolist(), self._inputs(np.exp(t)), strict=True)
        ]
        return np.reshape(alphas, np.shape(t))

    def potential(self, m_hat: Array, alpha: float) -> Array:
        """f = αΦ_out − I − B/2, where B is the matrix's `log_volume`."""
        gram = self.spectrum(alpha)
        outputs = [linear_step.output(gram, x) for x in self._inputs(m_hat)]
        overlap, variance, log_volume = np.transpose(outputs).reshape(3, *np.shape(m_hat))
        signal = self.prior.information(m_hat) + log_volume / 2
        return alpha * averages.free_entropy(self.channel, overlap, variance) - signal

    def _inputs(self, m_hat: Array) -> list[linear_step.Input]:
        m_hat = np.ravel(m_hat)
        rows = np.c_[m_hat, *self.prior.overlap_and_mmse(m_hat)].tolist()
        return [linear_step.Input.of(precision, m, V, self.prior.variance) for precision, m, V in rows]


class InvariantOptimum(Optimum):
    def __init__(self, prior: Prior, channel: Channel, ensemble: Ensemble) -> None:
        self.curve: InvariantCurve = InvariantCurve(prior, channel, ensemble)

    def predict(self, alpha: float, landscape: bool = False) -> dict[str, Any]:
        values = super().predict(alpha, landscape)
        if linear_step.lacks_density(self.curve.spectrum(alpha), self.curve.channel):
            values["free_entropy"] = math.inf
        return values
