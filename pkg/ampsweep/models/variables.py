"""What every teacher-student model stores."""

from ampsweep.core.protocol import ITERATION, Variable
from ampsweep.models.theory import OTHER_THRESHOLDS

# Both measured and predicted.
ERRORS = {
    "mse": Variable("mean squared error", log=True),
    "variance": Variable("error that the algorithm claims", log=True),
    "gen_error": Variable("generalisation error"),
    "gen_mse": Variable("squared generalisation error"),
    "mse_trace": Variable("mean squared error", (ITERATION,), log=True),
}

GROWTH = {"growth": Variable("growth of a perturbation")}

COUNTS = {"iterations": Variable("iterations"), "M": Variable("measurements")}

THEORY = {
    "stable": Variable("replica-stable fixed point"),
    "mmse": Variable("Bayes-optimal error", beside="mse"),
    "gen_error_bayes": Variable("Bayes-optimal error", beside="gen_error"),
    "gen_mse_bayes": Variable("Bayes-optimal error", beside="gen_mse"),
    "free_entropy": Variable("free entropy"),
    "phase": Variable("phase"),
    "alpha_amp": Variable("algorithmic threshold"),
    "alpha_it": Variable("information-theoretic threshold"),
    **OTHER_THRESHOLDS,
}
