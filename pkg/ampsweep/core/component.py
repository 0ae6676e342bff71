"""Named parts of a model, found by name and built from a study's flat keys."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, cast

from ampsweep.core.errors import StudyError
from ampsweep.core.key import REQUIRED, Key, Value, keys_of, pick, spelling

T = TypeVar("T")
# Ends the name of a file that holds a `Component.summary`, in the .npz format.
SUMMARY_SUFFIX = ".ampsweep-summary"


class Component:
    """A frozen dataclass whose fields are its study keys.

    `class Prior(Component, package="ampsweep.priors")` opens a family, and
    `class Gaussian(Prior, name="gaussian")` joins it, from the module of that name in the package.
    """

    name: ClassVar[str]
    # Raise it when a change alters the numbers that runs give: older runs are then kept but not reused.
    version: ClassVar[int | str] = 1
    _package: ClassVar[str]
    _members: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, name: str | None = None, package: str | None = None) -> None:
        super().__init_subclass__()
        if package:
            cls._package, cls._members = package, {}
        if name:
            if name != spelling(name) or not name.isidentifier():
                raise StudyError(f"the name {name!r} must be in lower case, with `_` between its words")
            module = f"{cls._package}.{name}"
            if not built_in(cls) and importlib.util.find_spec(module):
                raise StudyError(f"the name `{name}` belongs to {module}; choose another")
            cls.name = name
            cls._members[name] = cls

    @classmethod
    def members(cls) -> dict[str, type[Self]]:
        """Every component of this family, by name."""
        for module in pkgutil.iter_modules(importlib.import_module(cls._package).__path__):
            importlib.import_module(f"{cls._package}.{module.name}")
        return dict(sorted(cls._members.items()))

    @classmethod
    def named(cls, value: Value, key: str) -> type[Self]:
        """The member that `value` names. Only its own module is imported, for a quick start."""
        name = spelling(value)
        module = f"{cls._package}.{name}"
        if name not in cls._members and name.isidentifier() and importlib.util.find_spec(module):
            importlib.import_module(module)
        member = cls._members.get(name) or cls._members[pick(key, value, cls.members())]
        if missing := getattr(member, "__abstractmethods__", ()):
            raise StudyError(f"`{key}`: the class of `{name}` has yet to define {', '.join(sorted(missing))}")
        return member

    @classmethod
    def from_keys(cls, keys: "Keys") -> Self:
        """Override where a field is not simply the study key of the same name."""
        return keys.build(cls)

    def summary(self, quick: bool) -> Mapping[str, Any] | None:
        """The arrays that theory needs of this component's input file, or None if it needs the file itself.

        A store of runs holds them and may be published, so they must not give away private data. When it
        is judged again, the component's `Path` leads to them and ends in `SUMMARY_SUFFIX`. With `quick`,
        return None rather than compute for long.
        """
        return None


@dataclass(frozen=True)
class Keys:
    """One point of a study. It notes what is read, which tells the keys that a model takes."""

    given: Mapping[str, Value]
    # Keys that may be left out. They get a stand-in value.
    open: frozenset[str] = frozenset()
    taken: dict[str, tuple[Key, Any]] = field(default_factory=dict)
    prefix: str = ""
    inherit: bool = False

    def under(self, prefix: str, *, inherit: bool = False) -> "Keys":
        """The keys that start with `prefix`. With `inherit`, one that is left out copies the plain key."""
        return Keys(self.given, self.open, self.taken, prefix, inherit)

    def has(self, name: str) -> bool:
        return self.prefix + name in self.given

    def build(self, cls: type[T], **fields: Any) -> T:
        """An instance of the dataclass `cls`, with every field that is not passed read from the study."""
        names = [name for name in keys_of(cast(type, cls)) if name not in fields]
        return cls(**{name: self.read(cls, name) for name in names}, **fields)

    def read(self, cls: type, name: str, default: Any = REQUIRED, auto: str | None = None) -> Any:
        """The field `name` of `cls`. `default` replaces its own; `auto` is what "auto" stands for."""
        spec, label = keys_of(cls)[name], self.prefix + name
        if label in self.taken and self.taken[label][0].doc != spec.doc:
            raise StudyError(
                f"the key `{label}` has two meanings in this model ({self.taken[label][0].doc}; {spec.doc}): "
                "rename your component's field"
            )
        if default is not REQUIRED:
            spec = replace(spec, default=default)
        inherited = self.inherit and label not in self.given
        if label in self.given:
            value = self.given[label]
        elif inherited and name in self.given:
            value = self.given[name]
        elif inherited and name in self.open:
            value = spec.stand_in
        elif label in self.open and default is REQUIRED:
            self.taken[label] = spec, REQUIRED
            return spec.stand_in
        elif spec.default is REQUIRED:
            owner = f"`{cls.name}`" if issubclass(cls, Component) else "this study"
            raise StudyError(f"`{label}` is missing: {owner} needs it, and it has no default ({spec.doc})")
        else:
            value = spec.default
        if self.inherit:
            spec = spec.for_solver
        if not is_family(spec.type):
            converted = spec.convert(label, value)
            # A file is noted by the name that it was given.
            noted = str(value) if isinstance(converted, Path) else converted
            self.taken[label] = spec, None if inherited else noted
            return converted
        if spec.only and spelling(value) not in spec.only:
            if spec.role != "solver":
                raise spec.not_taken(label, value, getattr(cls, "name", "this study"))
            value = spec.default  # The value is meant for another of the study's models. `Study` checks that.
        member = spec.type.named(auto if auto and spelling(value) == "auto" else value, label)
        self.taken[label] = spec, None if inherited else spelling(value)
        return member.from_keys(self)


def built_in(cls: type) -> bool:
    """Whether a class is part of ampsweep, and not of a plugin or a notebook."""
    return cls.__module__.startswith("ampsweep.")


@cache
def is_family(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Component)
