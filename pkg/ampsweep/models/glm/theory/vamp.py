"""State evolution of VAMP (Rangan, Schniter and Fletcher, arXiv:1610.03082), step by step as it runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ampsweep.channels import averages
from ampsweep.channels.base import Channel
from ampsweep.channels.linear import Linear
from ampsweep.ensembles.base import Ensemble
from ampsweep.message_passing.informed import InformedStart
from ampsweep.models.evolution import Stop
from ampsweep.models.glm.theory.curve import BayesCurve
from ampsweep.models.glm.theory.invariant import InvariantCurve
from ampsweep.models.glm.theory.linear_step import Input, channel_variance
from ampsweep.models.glm.theory.matched import Matched
from ampsweep.models.glm.theory.mismatched import Mismatched
from ampsweep.models.glm.theory.vamp_recursion import SHARPEST, VampRecursion
from ampsweep.models.theory import NoTheory, Theory
from ampsweep.priors.base import Prior


def vamp_theory(
    prior: Prior,
    channel: Channel,
    student_prior: Prior,
    student_channel: Channel,
    ensemble: Ensemble,
    stop: Stop,
    start: InformedStart | None = None,
) -> Theory:
    """The state evolution of VAMP. Both channels must already be bound to the signal's scale."""
    teacher, student = InvariantCurve(prior, channel, ensemble), BayesCurve(student_prior, student_channel)
    if (student_prior, student_channel) == (prior, channel):
        return MatchedVamp(teacher, stop, start)
    recursion = VampRecursion(teacher, student, start)
    if recursion.symmetric:
        return NoTheory()
    # In these two cases VAMP has the same fixed points as GAMP, and so the same threshold.
    return Mismatched(recursion, stop, traced=ensemble.iid or channel == student_channel == Linear())


@dataclass(frozen=True)
class MatchedVamp(Matched):
    curve: InvariantCurve

    @property
    def has_finite_time_theory(self) -> bool:
        """The runs of a symmetric model are damped, from an informed start too."""
        return not self.curve.symmetric

    @property
    def recursion(self) -> VampRecursion:
        return VampRecursion(self.curve, BayesCurve(self.curve.prior, self.curve.channel), self.informed)

    def boundaries(self) -> dict[str, Any]:
        found = super().boundaries()
        # A wide spectrum makes zero overlap unstable at every α, and the curve then starts at the origin.
        return found | {"alpha_instability": 0.0} if found["alpha_instability"] < 1e-4 else found

    def spectral_variance(self, alpha: float) -> float:
        gram = self.curve.spectrum(alpha)
        return max(float(gram.weights @ gram.values**2) / alpha - 1, 0.0)

    def steps(self, alpha: float) -> Iterator[float]:
        """The error after each iteration. The other variables are the variances of the four messages."""
        prior, channel, gram = self.curve.prior, self.curve.channel, self.curve.spectrum(alpha)
        from_prior = to_channel = max(self.first[1], SHARPEST)
        while True:
            fisher = float(averages.fisher(channel, max(prior.second_moment - to_channel, 0), to_channel))
            from_channel = channel_variance(channel, fisher, to_channel)
            sigma = max(from_prior * gram.to_prior(from_channel / from_prior), SHARPEST)
            overlap, error = map(float, prior.overlap_and_mmse(1 / sigma))
            yield error
            from_prior = max(Input.of(1 / sigma, overlap, error, prior.variance).variance, SHARPEST)
            kept, _ = gram.to_channel(max(from_channel / from_prior, SHARPEST))
            to_channel = max(from_prior * kept, SHARPEST)
