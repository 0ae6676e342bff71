"""A checked study: a grid of models, and the curves along which thresholds are sought."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ampsweep.core.component import Keys, built_in
from ampsweep.core.identity import components, confirm, identity, version
from ampsweep.core.key import Key, Value, choice, keys_of
from ampsweep.core.options import Options
from ampsweep.core.protocol import Model, Variable

Point = dict[str, Value]


@dataclass(frozen=True)
class Root:
    """The key that all others hang from."""

    model: Model = choice("the kind of problem", "glm")


@dataclass(frozen=True)
class Study:
    # Keys that were given a list or a range, in the order of the results' dimensions.
    axes: Mapping[str, tuple[Value, ...]]
    # Keys that were given one value.
    fixed: Mapping[str, Value]
    # Keys that were left at their default.
    defaults: Mapping[str, Value]
    # The control and N, where the sweep chooses them or only theory is asked for.
    open: frozenset[str]
    keys: Mapping[str, Key]
    models: tuple[type[Model], ...]
    control: str
    options: Options
    # In a frozen study, the private copy of each input file and plugin, by the user's name for it.
    copies: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Refuse a solver that none of the models takes."""
        for name, key in self.keys.items():
            owners = [model for model in self.models if name in keys_of(model)] if key.only else []
            foreign = [value for value in self.values(name) if value not in key.only] if owners else []
            if foreign and all(keys_of(model)[name].only for model in owners):
                raise key.not_taken(name, foreign[0], owners[0].name)

    @property
    def adaptive(self) -> bool:
        return self.control in self.open

    @property
    def measured(self) -> dict[str, Variable]:
        return {name: variable for model in self.models for name, variable in model.measured.items()}

    @property
    def predicted(self) -> dict[str, Variable]:
        return {name: variable for model in self.models for name, variable in model.predicted.items()}

    @cached_property
    def file_keys(self) -> list[str]:
        """The keys that name an input file."""
        return [name for name, key in self.keys.items() if key.type is Path]

    @property
    def input_files(self) -> list[str]:
        """The user's names for the files that the models read."""
        return [str(value) for name in self.file_keys for value in self.values(name) if value is not None]

    def path(self, name: str) -> Path:
        """Where the input file or plugin `name` is read from."""
        return self.copies.get(name) or Path(name).expanduser().absolute()

    @cached_property
    def plugin_versions(self) -> list[str]:
        """The versions of the user's own components, at the corners of the grid."""
        parts = (part for point in self.extremes() for part in components(self.model(point)))
        return sorted({version(part) for part in parts if not built_in(type(part))})

    def confirm(self) -> None:
        """Raise `StudyError` if the user's own components no longer compute what they did at first."""
        for point in self.extremes():
            confirm(self.model(point))

    def plain(self) -> dict[str, Any]:
        """The keys that were given, fit for JSON. They resolve to this study."""
        auto = {self.control: "auto"} if self.adaptive else {}
        axes = {name: list(values) for name, values in self.axes.items()}
        return self.options.model_dump(mode="json", exclude_none=True) | dict(self.fixed) | axes | auto

    def model(self, point: Mapping[str, Value]) -> Model:
        """The model at `point`. The control and N may be left out; they then get stand-in values."""
        absent = frozenset({self.control, "N", *self.open, self.models[0].control} - self.defaults.keys())
        given = {**self.fixed, **point}
        for name in self.file_keys:
            if (file := given.get(name, self.defaults.get(name))) in self.copies:
                given[name] = str(self.copies[str(file)])
        return Keys(given, absent).build(Root).model

    def points(self, without: Collection[str] = ()) -> Iterator[Point]:
        """Every combination of the axes' values, in C order."""
        axes = {name: values for name, values in self.axes.items() if name not in without}
        return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))

    def extremes(self) -> Iterator[Point]:
        """The points where trouble shows first: every component and size, at the corners of the rest."""
        axes = {
            name: values if name == "N" or isinstance(values[0], str) else {values[-1]: 0, values[0]: 0}
            for name, values in self.axes.items()
        }
        return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))

    def count(self, without: Collection[str] = ()) -> int:
        return math.prod(len(values) for name, values in self.axes.items() if name not in without)

    def values(self, name: str) -> tuple[Value, ...]:
        """What the study gives for a key, swept or not. Empty if it is open."""
        return self.axes.get(name) or tuple(
            held[name] for held in (self.fixed, self.defaults) if name in held
        )

    @cached_property
    def curves(self) -> list["Curve"]:
        """In C order. Where a key does not apply to a component, several have the same `identity`."""
        return [Curve(self, labels) for labels in self.points(without=(self.control, "N"))]

    @cached_property
    def distinct_curves(self) -> dict[str, "Curve"]:
        """One curve for each `identity`: what is run and fitted."""
        return {curve.identity: curve for curve in self.curves}


@dataclass(frozen=True, eq=False)
class Curve:
    """The models that differ only in the control and in N. One curve has one threshold."""

    study: Study
    labels: Point

    def model(self, value: float | None = None, size: int | None = None) -> Model:
        place = {self.study.control: value, "N": size}
        return self.study.model(self.labels | {name: at for name, at in place.items() if at is not None})

    @cached_property
    def identity(self) -> str:
        return identity(self.model())

    @property
    def paired(self) -> bool:
        """Whether runs with one seed share their instance all along the control."""
        return self.study.keys[self.study.control].role != "instance"


@dataclass(frozen=True)
class Request:
    """An adaptive search asks for the seeds 0 to `seeds` − 1 at one point of its curve."""

    value: float
    size: int
    seeds: int
