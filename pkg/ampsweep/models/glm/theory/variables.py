"""What the theory of a generalised linear model predicts."""

from ampsweep.core.protocol import Axis, Variable
from ampsweep.models.variables import ERRORS, GROWTH, THEORY

LANDSCAPE = Axis("landscape_point", "point of the landscape")

# With `learn`, both measured and predicted.
LEARNED = {
    "learned_rho": Variable("learned share of non-zeros"),
    "learned_noise": Variable("learned noise", log=True),
}

PREDICTED = {
    **ERRORS,
    **GROWTH,
    **LEARNED,
    **THEORY,
    "landscape": Variable("free entropy", (LANDSCAPE,), against="landscape_mse"),
    "landscape_mse": Variable("mean squared error", (LANDSCAPE,), log=True, beside="mse"),
    "alpha_instability": Variable("instability at zero overlap"),
    "alpha_naive": Variable("naive spinodal"),
    "alpha_spinodal": Variable("spinodal of the good branch"),
}
