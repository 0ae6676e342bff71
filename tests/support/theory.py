"""Models to test the theory on, and state evolution by plain iteration."""

from ampsweep.channels import averages
from ampsweep.channels.averages import FieldLaw
from ampsweep.channels.base import Channel
from ampsweep.core.component import Keys
from ampsweep.core.study import Root
from ampsweep.priors.base import Prior
from support.components import members, required

PRIORS = [{"prior": member.name} | required(member, rho=0.2) for member in members(Prior)]
CHANNELS = [{"channel": member.name} | required(member) for member in members(Channel)]


def label(keys):
    return ",".join(map(str, keys.values())) if isinstance(keys, dict) else None


def glm(**keys):
    return Keys(keys, frozenset({"alpha", "N"})).build(Root).model


def iterate(prior, channel, alpha, steps=None):
    """The error after `steps`, or else at rest. A symmetric start is nudged."""
    nudge = 1e-6 * prior.variance if prior.symmetric and channel.even else 0
    overlap, error = prior.mean**2 + nudge, prior.variance - nudge
    for _ in range(steps or 5000):
        last = error
        overlap, error = prior.overlap_and_mmse(alpha * averages.fisher(channel, overlap, error))
        if error < 1e-11 * prior.variance or (not steps and abs(error - last) < 1e-8 * error):
            break
    return float(error)


def fisher_slope(channel, Q):
    """The slope of G in m at m = 0, for an even channel: there g = ω·dg to first order."""
    weight, omega, y, _ = averages.rule(channel, FieldLaw(0.0, Q))
    return float(weight @ channel.evaluate(y, omega, Q).dg ** 2)
