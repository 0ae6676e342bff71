"""The denoiser that `solve` gives VAMP. It learns the prior, and keeps the messages' variances in bounds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ampsweep.message_passing.protocols import Estimate, Message, Output
from ampsweep.message_passing.vamp import Scored, VampState
from ampsweep.message_passing.variances import Variance, per_entry
from ampsweep.numerics.jit import Array
from ampsweep.numerics.norms import mean_square
from ampsweep.own_data.learning import Beliefs, Posterior

# An outgoing message is at most this many times sharper or wider than the incoming one.
_RANGE = 1e6
# An unknown that is non-zero with the probability p sends a message whose precision is at least this number
# times p (1 − p)/Σ. With a wider message, the unknowns that are correlated with it would oscillate.
_AMBIGUOUS_PRECISION = 8.0
# The excess variance is damped: excess ← 0.9 excess + 0.1 new. Otherwise it oscillates.
_EXCESS_STEP = 0.1


class Carry(NamedTuple):
    """What the denoiser carries from one iteration to the next."""

    beliefs: Beliefs
    posterior: Posterior
    # The variance a of the prior's message to the linear step.
    message_variance: Variance
    # The share of the posterior variance that the bounds on a have cut off. See `with_message`.
    excess: float = 0.0

    @property
    def informative(self) -> bool:
        """Whether parameters can be learned from the messages.

        If x and −x are equally likely, a run starts from a small random estimate. The messages reflect
        mostly that start until the estimate's mean square is a fair share (0.3) of its variance.
        """
        mean, variance = self.posterior[:2]
        return not self.beliefs.symmetric or mean_square(mean) > 0.3 * per_entry(variance)


@dataclass(frozen=True)
class AdaptiveDenoiser:
    """VAMP's denoiser and its safeguards. With `per_element`, each element has a variance of its own."""

    y: Array
    per_element: bool

    def denoise(self, R: Array, Sigma: Variance, carry: Carry) -> Estimate:
        """One step of expectation-maximisation, and the posterior under the new prior."""
        field, beliefs = Message(R, Sigma), carry.beliefs
        if not np.isfinite(R @ R + np.sum(Sigma)):
            return np.full(R.size, np.nan), np.nan, carry
        if carry.informative:
            beliefs = beliefs.with_signal_from(field)
        posterior = beliefs.signal.posterior(field)
        return posterior.mean, posterior.variance, self.with_message(beliefs, posterior, Sigma, carry.excess)

    def with_message(
        self, beliefs: Beliefs, posterior: Posterior, Sigma: Variance, last_excess: float | None
    ) -> Carry:
        """The new carry, with the variance a = v/(1 − v/Σ) of the prior's message, kept within bounds.

        `gained` is 1 − v/Σ, the share of Σ that the prior removes. No message is wider than twice the mean
        square of a non-zero element.
        """
        _, v, inclusion, _ = posterior
        widest, excess = 2 * beliefs.signal.slab * beliefs.signal.widths**2, 0.0
        if self.per_element:
            # A posterior with two peaks can have v > Σ, which would need a negative a. Simply cutting v off
            # makes the fit overconfident, so the excess is shared among all elements, as in VAMP's average.
            least = np.maximum(_AMBIGUOUS_PRECISION * inclusion * (1 - inclusion), Sigma / widest)
            gained = np.maximum(1 - v / Sigma, least / (1 + least))
            excess = min((v / Sigma - 1 + gained).sum() / gained.sum(), 0.5)
            if last_excess is not None and excess > 1e-9:
                excess = last_excess + _EXCESS_STEP * (excess - last_excess)
            gained *= 1 - excess
        else:
            widest = widest.mean()
            gained = max(1 - v.mean() / Sigma, Sigma / (Sigma + widest))
        variance = np.clip(Sigma * (1 - gained) / gained, np.minimum(Sigma, widest) / _RANGE, widest)
        return Carry(beliefs, posterior, variance, excess)

    def extrinsic_variance(self, v: Variance, Sigma: Variance, carry: Carry) -> Variance:
        return carry.message_variance

    def calibrate(self, field: Message, state: VampState) -> Message:
        """Σ stays as it is, since the noise is learned."""
        return field

    def score(self, output: Output, state: VampState) -> Scored:
        """The channel's score under the learned noise and intercept, with a positive and finite precision."""
        beliefs, omega = state.carry.beliefs, state.prediction
        assert omega is not None
        channel = beliefs.channel
        _, g, dg = beliefs.score(self.y, omega)
        # For an even channel such as `abs`, −∂g/∂ω is often negative, so only its mean can be a precision.
        pooled = channel.even or not self.per_element
        V = per_entry(omega.variance) if pooled else omega.variance
        if channel.even:
            # A V that is too small makes the next one smaller still. So V takes one step of
            # expectation-maximisation first, as in `VampSafeguards`, and falls at most tenfold.
            V = max(V + V**2 * (mean_square(g) + dg.mean()), 0.1 * V)
            _, g, dg = beliefs.score(self.y, Message(omega.mean, V))
        precision = np.maximum(abs(dg.mean() if pooled else dg), 1 / (_RANGE * (V + channel.noise)))
        precision = np.minimum(precision, 1 / (V + np.maximum(V / _RANGE, beliefs.floor)))
        return Scored(g, precision, precision, V)
