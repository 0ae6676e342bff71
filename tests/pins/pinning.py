"""A pin holds some values beside the versions of the components that gave them."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ampsweep.core.component import Component, is_family
from ampsweep.core.identity import components, streams
from ampsweep.core.key import REQUIRED, keys_of
from ampsweep.schema import catalogue
from pins.cases import CASES, model_of

FOLDER = Path(__file__).parent / "numbers"
COMMAND = "PYTHONPATH=tests python -m pins"
# Products in single precision differ between instruction sets in about their sixth digit.
RELATIVE, ABSOLUTE = 2e-4, 1e-8


@dataclass(frozen=True)
class Pin:
    versions: dict[str, int | str]
    values: dict[str, Any]

    def moved(self, now: "Pin") -> list[str]:
        """A line for each pinned value that `now` does not repeat."""
        return [
            f"{name}: {value} is now {now.values.get(name, 'absent')}"
            for name, value in self.values.items()
            if name not in now.values or not _same(value, now.values[name])
        ]

    def superseded_by(self, now: "Pin") -> bool:
        """Whether a version has risen, and none has fallen."""
        shared = self.versions.keys() & now.versions.keys()
        pairs = [(_order(self.versions[name]), _order(now.versions[name])) for name in shared]
        return any(new > old for old, new in pairs) and all(new >= old for old, new in pairs)


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, str) or isinstance(new, str):
        return old == new
    return np.shape(old) == np.shape(new) and np.allclose(new, old, RELATIVE, ABSOLUTE)


def _order(version: int | str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(version))]


def label(component: Any) -> str:
    """Such as "priors.gaussian": a name is unique only within its family."""
    return f"{component._package.rpartition('.')[2]}.{component.name}"


def built_in() -> dict[str, type[Component]]:
    """Every component of the package that a study can name. Other tests add plugins to the families."""
    families = {entry.spec.type for entry in catalogue.entries() if is_family(entry.spec.type)}
    members = [member for family in families for member in family.members().values()]
    return {label(member): member for member in members if member.__module__.startswith("ampsweep.")}


def names() -> list[str]:
    return [*CASES, *sorted(f"defaults.{name}" for name in built_in())]


def compute(name: str, inputs: Path) -> Pin:
    """The pin as today's code gives it. `inputs` is the folder that `write_inputs` filled."""
    if name not in CASES:
        return _defaults(built_in()[name.removeprefix("defaults.")])
    model = model_of(name, inputs)
    results = {"theory": dict(model.predict())}
    if model.max_iterations is None:
        results["theory"] |= model.boundaries()
    else:
        for seed, generators in enumerate(streams(model, 0, [0, 1])):
            results[f"seed {seed}"] = dict(model.run(generators).values)
    values = {
        f"{source}, {variable}": np.vectorize(lambda x: float(f"{x:.7g}"), [float])(value).tolist()
        for source, result in results.items()
        for variable, value in sorted(result.items())
        if not isinstance(value, str) and np.isfinite(value).all()
    }
    return Pin(dict(sorted((label(part), part.version) for part in components(model))), values)


def _defaults(component: type[Component]) -> Pin:
    """As text, so that they are compared exactly. They include the keys of parts such as layers."""
    specs = dict(keys_of(component))
    specs |= {entry.name: entry.spec for entry in catalogue.entries() if entry.owner is component}
    values = {name: repr(spec.default) for name, spec in specs.items() if spec.default is not REQUIRED}
    return Pin({label(component): component.version}, values)


def load(name: str, folder: Path = FOLDER) -> Pin | None:
    path = folder / f"{name}.json"
    return Pin(**json.loads(path.read_text())) if path.exists() else None


def record(name: str, now: Pin, folder: Path = FOLDER) -> list[str]:
    """Store what is new or has a higher version. If values have moved without one, only return them."""
    old = load(name, folder)
    if old and not old.superseded_by(now):
        if moved := old.moved(now):
            return moved
        now = Pin(now.versions, now.values | old.values)
    if now != old:
        text = json.dumps(asdict(now), indent=1)
        one_line_lists = re.sub(r"\s*\n {2,}(?![ \"])|\n (?=\])", " ", text)
        (folder / f"{name}.json").write_text(one_line_lists + "\n")
    return []
