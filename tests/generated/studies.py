"""Draws small random studies from the schema, so that a new key or component is covered at once."""

import math
import random
from pathlib import Path
from typing import Literal, get_args, get_origin

import numpy as np

from ampsweep.core.component import is_family
from ampsweep.core.key import REQUIRED, keys_of
from ampsweep.core.protocol import Model

# These keys set the size of the work, so their ranges are cut to keep a study within seconds.
# The least `alpha` and `load` give a single row or pattern at the usual sizes.
AFFORDABLE = {
    "K": (1, 4),
    "alpha": (0.04, 30),
    "bits": (1, 4),
    "hidden_units": (1, 8),
    "load": (0.04, 30),
    "max_iterations": (1, 60),
    "ratio": (0.2, 1e4),
}
SIZES = (16, 24, 32, 48, 64)
TINY_SIZES = (1, 2, 3, 5)
# How far from an open bound its edge value lies, and the edge value where there is no upper bound.
NEAR, FAR = 1e-6, 1e4
MOST_POINTS = 24
FILE_COLUMNS = 32


def write_input_files():
    """The files that studies name, in the working directory. Each has the name of its key."""
    rng = np.random.default_rng(0)
    np.save("matrix.npy", rng.standard_normal((96, FILE_COLUMNS)))
    np.save("eigenvalues.npy", rng.uniform(-1, 1, 64))


def generate(seed):
    """The keys of one study, as they would stand in its YAML file. Some studies are invalid."""
    rng = random.Random(seed)
    models = built_in(Model)
    # `glm` has the most components by far.
    model = rng.choice([*models, "glm", "glm"])
    draft = Draft(rng)
    draft.add_keys_of(models[model])
    study = {"name": f"generated_{seed}", "model": model, **draft.given}

    control = models[model].control
    if rng.random() < 0.35:
        real = [name for name, spec in draft.specs.items() if spec.type is float]
        control = study["control"] = rng.choice(real)
    study |= draw_control(rng, control, draft)
    study |= draw_sizes(rng, study, control)
    sweep_other_keys(rng, study, draft, control)
    if rng.random() < 0.25:
        observable = rng.choice([name for name, one in models[model].measured.items() if not one.axes])
        cut = rng.choice([0, 1e-12, 1e-3, 0.05, 0.5, 10])
        study["criterion"] = {"observable": observable, rng.choice(["below", "below", "above"]): cut}
    study |= {"seeds": rng.choice([1, 2, 3, 8]), "precision": rng.choice([0.01, 0.5])}
    counts = [name for name, spec in draft.specs.items() if spec.type is int and name in study]
    if counts and study[control] != "auto" and rng.random() < 0.2:
        study["control"] = name = rng.choice(counts)
        study[name] = [draw_value(rng, name, draft.specs[name]) for _ in range(3)]
    elif model != "glm" and models[model].control == "alpha" and rng.random() < 0.2:
        # Two models side by side. `glm` takes the keys of the others' components, and may need `rho`.
        study |= {"model": [model, "glm"]} | ({} if "prior" in study or "rho" in study else {"rho": 0.3})
    return study


class Draft:
    """The keys that a model and its chosen components take (`specs`), and the values given so far."""

    def __init__(self, rng):
        self.rng, self.specs, self.given = rng, {}, {}

    def add_keys_of(self, cls, prefix=""):
        for field, spec in keys_of(cls).items():
            name = prefix + field
            if name == "N" or name in self.specs:
                continue
            if get_origin(spec.type) is tuple:
                for number in range(1, self.rng.choice([1, 1, 1, 2]) + 1):
                    self.add_keys_of(get_args(spec.type)[0], f"{field.removesuffix('s')}{number}_")
            elif field.startswith("student_"):
                self.add_student(field, spec)
            elif is_family(spec.type):
                self.add_component(name, spec, prefix)
            else:
                self.specs[name] = spec
                # Most models refuse `probe`, so it is drawn seldom.
                chance = 0.05 if name == "probe" else 0.4 if spec.role == "record" else 0.25
                if spec.default is REQUIRED or self.rng.random() < chance:
                    self.given[name] = True if spec.role == "record" else draw_value(self.rng, name, spec)

    def add_component(self, name, spec, prefix):
        self.specs[name] = spec
        if self.rng.random() < 0.55:
            self.given[name] = draw_value(self.rng, name, spec)
        self.add_keys_of_member(name, self.given.get(name, spec.default), prefix)

    def add_keys_of_member(self, name, member, prefix):
        if member != "auto":
            self.add_keys_of(built_in(self.specs[name].type)[member], prefix)

    def add_student(self, name, spec):
        """The student is right, or assumes other values for the teacher's component, or another component."""
        if self.rng.random() < 0.8:
            return
        self.specs[name], teacher = spec, name.removeprefix("student_")
        member = self.given.get(teacher, self.specs[teacher].default)
        if self.rng.random() < 0.4:
            member = self.given[name] = draw_value(self.rng, name, spec)
        self.add_keys_of_member(name, member, "student_")


def built_in(family):
    """Not the components that other tests have registered, which would change what a seed draws."""
    return {name: one for name, one in family.members().items() if one.__module__.startswith("ampsweep.")}


def draw_value(rng, name, spec, edge_chance=0.12):
    if is_family(spec.type):
        return rng.choice(list(spec.only or built_in(spec.type)))
    if get_origin(spec.type) is Literal:
        return rng.choice(get_args(spec.type))
    if spec.type is bool:
        return rng.random() < 0.5
    if spec.type is Path:
        return f"{name.rpartition('_')[2]}.npy"
    least, most = next(
        (ends for key, ends in AFFORDABLE.items() if name.endswith(key)), (-math.inf, math.inf)
    )
    if spec.type is int:
        return rng.randint(max(least, spec.low), min(most, spec.high, 100))
    low, high = max(least, spec.low + NEAR * ("gt" in spec.bounds)), min(most, spec.high, FAR)
    high -= NEAR * ("lt" in spec.bounds) if high == spec.high else 0
    if rng.random() < edge_chance or low > high:
        return rng.choice([min(low, high), high])
    if NEAR < spec.high - spec.low <= 1:
        value = rng.uniform(spec.low, spec.high)
    elif spec.default == 0:
        value = 10 ** rng.uniform(-5, 0)
    else:
        usual = spec.default if isinstance(spec.default, float) else spec.stand_in or 1
        value = usual * math.exp(rng.gauss(0, 0.7)) * (rng.choice([-1, 1]) if low < 0 else 1)
    return min(max(float(f"{value:.3g}"), min(low, spec.low + 1e-40)), high)


def draw_control(rng, control, draft):
    """One value, a list, a range or `auto`."""
    values = [draw_value(rng, control, draft.specs[control], edge_chance=0.05) for _ in range(4)]
    form = rng.choice(["held", "held", "list", "list", "range", "range", "auto", "auto"])
    if form == "auto":
        return {control: "auto", "max_runs": rng.choice([1, 20, 150, 300])}
    if form == "range":
        log = min(values) > 0 and rng.random() < 0.3
        return {control: {"start": min(values), "stop": max(values), "num": rng.randint(2, 7), "log": log}}
    return {control: values[0] if form == "held" else values[: rng.randint(1, 4)]}


def draw_sizes(rng, study, control):
    if study.get("ensemble") == "file":
        return rng.choice([{}, {"N": FILE_COLUMNS}])
    if study[control] == "auto" and rng.random() < 0.1:
        # The search then starts at N = 256, so it gets few runs.
        return {"max_runs": min(study["max_runs"], 20)}
    sizes = rng.sample(SIZES + TINY_SIZES if rng.random() < 0.15 else SIZES, rng.choice([1, 1, 2, 3]))
    return {"N": sizes[0] if len(sizes) == 1 and rng.random() < 0.7 else sizes}


def sweep_other_keys(rng, study, draft, control):
    """Give lists to up to two more keys. A component that joins a list brings its own keys."""
    names = [name for name, spec in draft.specs.items() if name != control and spec.role != "record"]
    # Numbers count twice, since they give phase diagrams.
    names += [name for name in names if draft.specs[name].type is float]
    for name in rng.sample(names, rng.choice([0, 1, 1, 1, 2])):
        spec, held = draft.specs[name], study.get(name)
        if isinstance(held, list) or count_points(study) > MOST_POINTS / 2:
            continue
        values = [draw_value(rng, name, spec) for _ in range(rng.choice([1, 2, 2, 3]))]
        if is_family(spec.type):
            values[0] = held or spec.default or values[0]
            prefix = name.rpartition("_")[0]
            for member in values:
                draft.add_keys_of_member(name, member, prefix and prefix + "_")
        study[name] = values
    study |= {name: value for name, value in draft.given.items() if name not in study}


def count_points(study):
    lengths = (
        len(value) if isinstance(value, list) else value["num"] if isinstance(value, dict) else 1
        for value in study.values()
    )
    return math.prod(lengths)


def has_slow_theory(study):
    """Whether the theory alone may take tens of seconds, which small sizes cannot shorten.

    It is slow for layers, hidden units, a wrong student and a non-linear channel. It is then too slow if
    a key other than α is the control, since the threshold is sought by solving it at dozens of values.
    """
    student = any(name.startswith("student_") for name in study)
    hard = study["model"] not in ("glm", "ising") or student or "channel" in study
    return hard and study.get("control", "alpha") != "alpha"
