"""The points whose numbers are pinned. To change a case, give it a new name."""

from pathlib import Path

import numpy as np

from ampsweep.core.protocol import Model
from ampsweep.schema.resolve import resolve

# Rounding differs between processors, and later iterations amplify it.
EARLY = {"max_iterations": 3, "traces": True}
# At this size no default sampler draws the whole matrix for being small.
GLM = {"N": 512, "alpha": 0.75, "rho": 0.2, "noise": 0.01} | EARLY
LABELS = {"N": 512, "alpha": 1.5, "rho": 0.2} | EARLY
NO_RHO = {"N": 512, "alpha": 0.75, "noise": 0.01} | EARLY
SMALL = {"N": 64}
DENSE = SMALL | {"sampler": "dense"}
VAMP = {"algorithm": "vamp"}
ISING = {"model": "ising", "N": 512, "beta": 0.4, "h": 0.5} | EARLY
COMMITTEE = {"model": "committee", "N": 256, "K": 2, "alpha": 3.0} | EARLY
LAYERS = GLM | {"model": "multilayer", "layer1_ratio": 2.0}

ENSEMBLES = {
    "conditioned": {"kappa": 5.0},
    "dct": {},
    "gaussian": {},
    "haar": {},
    "hadamard": {},
    "rademacher": {},
    "sparse": {"density": 0.1},
}
SYMMETRIC_ENSEMBLES = {
    "rom": {},
    "signed_dct": {},
    "sk": {},
    "spectrum": {"eigenvalues": "eigenvalues.npy"},
    "wishart": {"load": 0.5},
}

CASES = {
    "glm_noiseless": GLM | {"noise": 0.0},
    "glm_small": GLM | SMALL,
    "glm_double_precision": GLM | {"target_mse": 1e-14},
    "prior_bernoulli": GLM | {"prior": "bernoulli", "alpha": 0.4},
    "prior_gaussian": NO_RHO | {"prior": "gaussian"},
    "prior_rademacher": NO_RHO | {"prior": "rademacher", "alpha": 0.4},
    "prior_sparse_exponential": GLM | {"prior": "sparse_exponential"},
    "prior_sparse_rademacher": GLM | {"prior": "sparse_rademacher", "alpha": 0.4},
    "channel_abs": LABELS | {"channel": "abs", "noise": 0.01},
    "channel_door": LABELS | {"channel": "door"},
    "channel_logistic": LABELS | {"channel": "logistic", "gain": 3.0},
    "channel_quantizer": LABELS | {"channel": "quantizer", "bits": 2},
    "channel_relu": LABELS | {"channel": "relu", "output_noise": 0.01},
    "channel_sign": LABELS | {"channel": "sign", "flip": 0.05},
    "lasso_amp": GLM | {"algorithm": "lasso_amp"},
    "logistic_regression": LABELS | SMALL | {"algorithm": "logistic_regression", "channel": "sign"},
    # Each iteration is up to 200 steps of L-BFGS, which amplify rounding unless the problem is tiny.
    "two_layer_net_tiny": GLM
    | {"algorithm": "two_layer_net", "N": 4, "alpha": 4.0, "rho": 1.0, "hidden_units": 1},
    "vamp_gaussian": GLM | VAMP,
    "vamp_gaussian_dense": GLM | VAMP | DENSE,
    "vamp_sign": LABELS | {"ensemble": "haar", "channel": "sign"},
    "gamp_haar": GLM | {"ensemble": "haar", "algorithm": "gamp"},
    "student_rho": GLM | {"student_rho": 0.3},
    "student_prior": GLM | {"prior": "sparse_rademacher", "student_prior": "gauss_bernoulli"},
    "student_channel": LABELS | {"channel": "sign", "student_channel": "logistic"},
    "student_noise_vamp": GLM | VAMP | {"student_noise": 0.03},
    "ensemble_sparse_scattered": GLM | {"ensemble": "sparse", "density": 0.02},
    "ensemble_file": GLM | SMALL | {"ensemble": "file", "matrix": "matrix.npy"},
    "ising_fixed": ISING | {"algorithm": "fixed"},
    "ising_naive": ISING | {"algorithm": "naive"},
    "ising_single_precision": ISING | {"target_step": 1e-10},
    "committee": COMMITTEE,
    "committee_dense": COMMITTEE | DENSE,
    "committee_rademacher": COMMITTEE | {"prior": "rademacher", "alpha": 2.0},
    "multilayer": LAYERS,
    "multilayer_dense": LAYERS | DENSE,
    "multilayer_vamp": LAYERS | {"layer1_channel": "relu", "layer1_ensemble": "haar", "ensemble": "haar"},
    "multilayer_relu": LAYERS | {"layer1_channel": "relu"},
}
for family, base, members in (("ensemble", GLM, ENSEMBLES), ("ising", ISING, SYMMETRIC_ENSEMBLES)):
    for member, own in members.items():
        CASES[f"{family}_{member}"] = base | {"ensemble": member} | own
        CASES[f"{family}_{member}_dense"] = base | {"ensemble": member} | own | DENSE

# These have no iteration budget, so only their theory is pinned: fixed points and thresholds.
CASES |= {
    "limit_gamp": {"N": 64, "alpha": 0.3, "rho": 0.2},
    "limit_vamp": {"N": 64, "alpha": 0.3, "rho": 0.2, "ensemble": "haar"},
    "limit_lasso_amp": {"N": 64, "alpha": 0.4, "rho": 0.2, "algorithm": "lasso_amp"},
    "limit_perceptron": {"N": 64, "alpha": 1.3, "prior": "rademacher", "channel": "sign"},
    "limit_committee": {"model": "committee", "N": 64, "K": 2, "alpha": 3.0},
    "limit_multilayer": {"model": "multilayer", "N": 64, "alpha": 0.15, "rho": 0.2, "layer1_ratio": 2.0},
    "limit_multilayer_vamp": {"model": "multilayer", "N": 64, "alpha": 0.15, "rho": 0.2, "layer1_ratio": 2.0}
    | {"layer1_ensemble": "haar"},
    "limit_ising": {"model": "ising", "N": 64, "beta": 0.4, "h": 0.5},
}


def write_inputs(folder: Path) -> None:
    """The files that the cases name. They hold integers, so their bytes are the same on every processor."""
    rng = np.random.default_rng(0)
    np.save(folder / "matrix.npy", rng.integers(-9, 10, (96, 64)))
    np.save(folder / "eigenvalues.npy", np.array([-2, -1, -1, 0, 1, 1, 2]))


def model_of(case: str, folder: Path) -> Model:
    files = {name: str(folder / value) for name, value in CASES[case].items() if str(value).endswith(".npy")}
    return resolve(CASES[case] | files).model({})
