"""What the theory of a generalised linear model predicts."""

from ampsweep.core.protocol import ITERATION, Axis, Variable

LANDSCAPE = Axis("landscape_point", "point of the landscape")

PREDICTED = {
    "mse": Variable("mean squared error", log=True),
    "variance": Variable("error that the algorithm claims", log=True),
    "gen_error": Variable("generalisation error"),
    "gen_mse": Variable("squared generalisation error"),
    "mse_trace": Variable("mean squared error", (ITERATION,), log=True),
    "stable": Variable("replica-stable fixed point"),
    "mmse": Variable("Bayes-optimal error", beside="mse"),
    "gen_error_bayes": Variable("Bayes-optimal error", beside="gen_error"),
    "gen_mse_bayes": Variable("Bayes-optimal error", beside="gen_mse"),
    "free_entropy": Variable("free entropy"),
    "phase": Variable("phase"),
    "landscape": Variable("free entropy", (LANDSCAPE,), against="landscape_mse"),
    "landscape_mse": Variable("mean squared error", (LANDSCAPE,), log=True, beside="mse"),
    "alpha_amp": Variable("algorithmic threshold"),
    "alpha_it": Variable("information-theoretic threshold"),
    "alpha_instability": Variable("instability at zero overlap"),
    "alpha_naive": Variable("naive spinodal"),
}
