"""A model whose threshold is known exactly, and helpers that sweep it without the machinery."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
import pandas as pd

from ampsweep.analysis.criterion import success
from ampsweep.analysis.thresholds import thresholds
from ampsweep.core.errors import StudyError
from ampsweep.core.identity import streams
from ampsweep.core.key import key
from ampsweep.core.protocol import Cost, Model, Outcome, Status, Transition, Variable
from ampsweep.core.study import Request
from ampsweep.schema.resolve import resolve
from ampsweep.sweep.search import search


@dataclass(frozen=True)
class Toy(Model):
    """A run succeeds if α exceeds rho + 0.2 + help + shift N^−exponent + spread ξ/√N, with ξ ~ N(0, 1)."""

    name: ClassVar = "toy"
    control: ClassVar = "alpha"
    measured: ClassVar = {
        "mse": Variable("error", log=True),
        "luck": Variable("the part of ξ that is known", covariate=True),
        "absent": Variable("never measured"),
    }
    predicted: ClassVar = {"mse": Variable("error", log=True)}

    alpha: float = key("rows per column", gt=0)
    rho: float = key("moves the threshold", 0.3, gt=0, le=1)
    handicap: float = key("moves the threshold, on the same instance", 0.0, role="solver")
    shift: float = key("of the midpoint", 1.4)
    exponent: float = key("of the shift", 2 / 3)
    spread: float = key("of the success curve", 0.8)
    floor: float = key("the good branch's error", 0.0)
    smooth: bool = key("there is no good branch", False)
    lie: float = key("added to every prediction", 0.0, role="solver")
    silent: bool = key("there is no theory", False, role="solver")
    law: str = key("the kind of transition", "spinodal", role="solver")
    faults: float = key("the share of runs that end in an error", 0.0)

    @property
    def threshold(self):
        return self.rho + 0.2 + self.handicap

    def error(self, good):
        return self.floor / (1 + self.alpha) if good and not self.smooth else 0.2 / (1 + self.alpha)

    def run(self, streams):
        rng = streams("teacher")
        luck, rest, scatter = rng.standard_normal(3)
        if rng.random() < self.faults:
            return Outcome(Status.ERROR)
        needed = self.threshold + self.shift * self.N**-self.exponent
        needed += self.spread * (0.6 * luck + 0.8 * rest) / math.sqrt(self.N)
        error = self.error(self.realised("alpha", self.alpha) > needed)
        factor = math.exp(5 * scatter / math.sqrt(self.N))
        status = Status.CONVERGED if error else Status.RECOVERED
        return Outcome(status, {"mse": error * factor or 5e-9, "luck": luck / math.sqrt(self.N)})

    def predict(self):
        error = self.error(self.alpha > self.threshold + self.lie)
        return {} if self.silent else {"mse": error * (1 + self.lie * self.smooth)}

    def boundaries(self):
        return {}

    def transition(self):
        if self.smooth or self.silent:
            return Transition("none", status=None)
        return Transition(self.law, self.threshold + self.lie, None if self.floor else Status.RECOVERED)

    def cost(self):
        return Cost(2e-8 * (1 + self.alpha) * self.N ** (5 / 3), 1e3 * self.N)

    def check(self):
        if round(self.alpha * self.N) < 1:
            raise StudyError("`alpha` gives no rows")

    def realised(self, name, value):
        return round(value * self.N) / self.N if name == "alpha" else value


def toy_study(**keys):
    return resolve({"model": "toy", **keys})


def simulate(curve, requests):
    """The runs of one curve, as the analysis takes them."""
    root_seed, rows = curve.study.options.root_seed, []
    for request in sorted(requests, key=lambda request: (request.size, request.value)):
        model = curve.model(request.value, request.size)
        for seed in range(request.seeds):
            rows.append(
                {"value": request.value, "N": request.size, "seed": seed} | _run(model, root_seed, seed)
            )
    return pd.DataFrame(rows, columns=["value", "N", "seed", "status", *Toy.measured]).astype(
        dict.fromkeys(Toy.measured, float)
    )


@lru_cache(maxsize=2**16)
def _run(model, root_seed, seed):
    outcome = model.run(streams(model, root_seed, [seed])[0])
    return {"status": str(outcome.status), **outcome.values}


def searched(curve):
    """The rounds of a curve's search, and its runs."""
    rounds, asked, generator = [], {}, search(curve)
    runs = None
    try:
        while True:
            rounds.append(generator.send(runs))
            asked |= {(request.size, request.value): request for request in rounds[-1]}
            runs = simulate(curve, asked.values())
    except StopIteration:
        return rounds, simulate(curve, []) if runs is None else runs


def runs_of(curve):
    study = curve.study
    if study.adaptive:
        return searched(curve)[1]
    points = [(value, size) for value in study.values(study.control) for size in study.values("N")]
    return simulate(curve, [Request(value, size, study.options.seeds) for value, size in points])


def table_of(study, edit=lambda runs: runs):
    """The study's thresholds, after `edit` has changed each curve's runs."""
    frames = {}
    for curve in study.curves:
        runs = edit(runs_of(curve))
        frames[curve.identity] = runs.assign(success=success(curve, runs))
    return thresholds(study, frames)


def toy_table(**keys):
    return table_of(toy_study(**keys))


def grid(start, stop, num):
    return np.round(np.linspace(start, stop, num), 6).tolist()
