"""The time that theory takes, from an empty cache: `python -m benchmarks.theory`."""

import numpy as np

import ampsweep
from ampsweep.core.component import Keys
from ampsweep.core.study import Root
from benchmarks.harness import seconds, table

THRESHOLDS = [
    {"channel": "linear"},
    {"channel": "linear", "noise": 1e-4},
    {"channel": "relu"},
    {"channel": "abs"},
    {"channel": "abs", "output_noise": 1e-4},
    {"channel": "linear", "prior": "sparse_exponential"},
    {"channel": "sign", "prior": "sparse_rademacher"},
    {"channel": "sign", "prior": "bernoulli", "flip": 0.05},
    {"channel": "door", "prior": "sparse_rademacher"},
    {"channel": "logistic", "prior": "sparse_rademacher", "gain": 100},
    {"channel": "quantizer", "prior": "sparse_rademacher", "bits": 3},
    {"channel": "linear", "algorithm": "lasso_amp"},
    {"channel": "linear", "max_iterations": 100},
    {"channel": "linear", "student_rho": 0.5},
]


def thresholds() -> None:
    # Every call gets a ρ of its own, so that none is answered from the cache.
    rng = np.random.default_rng(0)
    row = table("model", "alpha_amp, ms", "target, ms", "then alpha_it and the other lines, ms")
    for keys in THRESHOLDS:
        points = ({**keys, "rho": rho} for rho in rng.uniform(0.1, 0.2, 6))
        models = [Keys(point, frozenset({"alpha", "N"})).build(Root).model for point in points]
        times = np.array([(seconds(model.transition), seconds(model.boundaries)) for model in models])
        first, rest = 1e3 * np.median(times[1:], axis=0)
        row(", ".join(f"{name} {value}" for name, value in keys.items()), first, 50, rest)


def phase_diagrams() -> None:
    rng = np.random.default_rng(1)
    ampsweep.predict(rho=0.5)
    row = table("phase diagram, 100 values of ρ", "all lines through `predict`, s", "target, s")
    for channel in ("linear", "abs", "relu"):
        rho = np.sort(rng.uniform(0.01, 1, 100)).tolist()
        row(channel, seconds(lambda channel=channel, rho=rho: ampsweep.predict(channel=channel, rho=rho)), 5)


def committee() -> None:
    row = table("committee, K = 2, 50 values of α", "seconds", "target")
    for prior in ("gaussian", "rademacher"):
        # The first call also loads the compiled kernels, so it goes to another model.
        ampsweep.predict(model="committee", K=1, prior=prior, alpha=1)
        keys = {"model": "committee", "K": 2, "prior": prior, "alpha": np.linspace(0.08, 4, 50).tolist()}
        row(prior, seconds(lambda keys=keys: ampsweep.predict(**keys)), 5)


def multilayer() -> None:
    row = table("layers, 50 values of α, with thresholds", "seconds")
    model = {"model": "multilayer", "prior": "gaussian", "noise": 0.01}
    ampsweep.predict(**model, layer1_channel="relu", layer1_ratio=4, alpha=1)
    for channels in (["relu"], ["sign"], ["relu"] * 3):
        keys = model | {"alpha": np.linspace(0.02, 1, 50).tolist()}
        for k, channel in enumerate(channels, 1):
            keys |= {f"layer{k}_channel": channel, f"layer{k}_ratio": 2}
        row(", ".join(channels), seconds(lambda keys=keys: ampsweep.predict(**keys)))


if __name__ == "__main__":
    thresholds()
    phase_diagrams()
    committee()
    multilayer()
