"""How much a spin's own past acts back on it: equations 17 and 31."""

from itertools import pairwise

import numpy as np

from ampsweep.core.protocol import Cost
from ampsweep.models.ising.iteration import Step
from ampsweep.numerics.jit import Array
from ampsweep.symmetric_ensembles.base import Rotated

LONGEST_LAG = 5
# The response is taken to γ(1), the first iterate that depends on the matrix.
STEPS = 1 + LONGEST_LAG


def memory_terms(couplings: Rotated, opening: list[Step]) -> Array:
    """ε_N(1 + lag, 1) for the lags from 2, from a run's first steps. A shorter run repeats its last step.

    It needs the diagonal of the response G = ∂m(t)/∂γ(s), so it multiplies the steps' full Jacobians. Random
    probes would add more noise than there is signal. Single precision is ample for a result of order 1/N.
    """
    steps = (opening + opening[-1:] * STEPS)[1:STEPS]
    columns = couplings.rotation.forward(np.eye(couplings.rotation.shape[0])).astype(np.float32, "C")
    product, terms = None, []
    for step, following in pairwise(steps):
        mapped = np.array([couplings.spectrum.apply(step.ratio, column) for column in columns])
        jacobian = columns @ mapped.T
        jacobian *= step.gain * (step.slope - step.offset)
        product = jacobian if product is None else jacobian @ product
        last = (following.slope - following.offset) / following.slope.mean()
        terms.append(np.mean((last * product.diagonal()) ** 2))
    return np.array(terms)


def memory_cost(n: int) -> Cost:
    """The cost of `memory_terms`, which is that of a few n × n products. The coefficients are empirical."""
    return Cost(1e-7 * n**2 + 3e-10 * n**3, 56 * n**2)
