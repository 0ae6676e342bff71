"""A study key: a dataclass field with a meaning, a type and a range."""

import dataclasses
import math
import typing
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from ampsweep.core.errors import StudyError, nearest

Value = bool | int | float | str | None

# instance: shapes the random problem, so it enters the random stream.
# solver:   changes the result but not the problem, so algorithms meet the same teacher.
# record:   a switch that only adds to what is stored.
Role = Literal["instance", "solver", "record"]

REQUIRED: Any = dataclasses.MISSING


@dataclasses.dataclass(frozen=True)
class Key:
    doc: str = ""
    default: Any = dataclasses.field(default_factory=lambda: REQUIRED)
    role: Role = "instance"
    bounds: dict[str, float] = dataclasses.field(default_factory=dict)
    typical: float | None = None
    type: Any = float
    # The components that it may name, if not all of their family.
    only: tuple[str, ...] = ()

    @property
    def low(self) -> float:
        return self.bounds.get("gt", self.bounds.get("ge", -math.inf))

    @property
    def high(self) -> float:
        return self.bounds.get("lt", self.bounds.get("le", math.inf))

    @property
    def stand_in(self) -> float:
        """A valid value, for a key that the sweep has yet to choose or that the theory ignores."""
        if self.typical is not None:
            return self.typical
        middle = (self.low + self.high) / 2
        if not math.isfinite(middle):
            return min(max(self.low + 1, 1.0), self.high)
        return math.floor(middle) if self.type is int else middle

    @cached_property
    def for_solver(self) -> "Key":
        return dataclasses.replace(self, role="solver")

    def not_taken(self, name: str, value: Any, owner: str) -> StudyError:
        """The error for a component that is not among `only`."""
        return StudyError(f"`{name}` cannot be {value!r}: `{owner}` takes `{'` or `'.join(self.only)}`")

    def convert(self, name: str, value: Any) -> Any:
        """`value` as this key's type, or an error that names the key."""
        if value is self.default and (value is None or self.type is not Path):
            return value
        if typing.get_origin(self.type) is Literal:
            return pick(name, value, typing.get_args(self.type))
        if self.type is Path:
            if not isinstance(value, str | Path) or not Path(value).expanduser().is_file():
                raise StudyError(
                    f"`{name}`: there is no file {str(value)!r} (paths start at the working directory)"
                )
            return Path(value).expanduser().absolute()
        if value == "auto" and self.type is float:
            raise StudyError(f"`{name}` can be `auto` only as the control: add `control: {name}`")
        if self.type is int and isinstance(value, float):
            value = float(f"{value:.12g}")  # np.geomspace gives 2000.0000000000002.
        if isinstance(value, bool) and self.type is not bool:
            raise StudyError(f"`{name}` cannot be {value!r}")
        try:
            adapter = _adapter(self.type, **self.bounds)
            return adapter.validate_python(value if self.type is str else as_number(value))
        except ValidationError as error:
            raise StudyError(f"`{name}` cannot be {value!r}: {error.errors()[0]['msg'].lower()}") from None


@cache
def _adapter(kind: Any, **bounds: Any) -> TypeAdapter[Any]:
    finite: dict[str, Any] = {"allow_inf_nan": False} if kind is float else {}
    return TypeAdapter(Annotated[kind, Field(**bounds, **finite)])


def key(
    doc: str,
    default: Any = REQUIRED,
    *,
    role: Role = "instance",
    typical: float | None = None,
    **bounds: float,
) -> Any:
    """Declare a field as a study key. `bounds` are gt, ge, lt and le."""
    spec = Key(doc, default, role, bounds, typical)
    return dataclasses.field(default=default, kw_only=True, metadata={"key": spec})


def choice(doc: str, default: Any = REQUIRED, *, role: Role = "instance", only: tuple[str, ...] = ()) -> Any:
    """Declare a field that holds another component. A study gives its name, and so does `default`."""
    return dataclasses.field(kw_only=True, metadata={"key": Key(doc, default, role, only=only)})


def pick(name: str, value: Any, valid: typing.Collection[str]) -> str:
    """The one of `valid` that `value` spells."""
    word = spelling(value)
    if word not in valid:
        raise StudyError(
            f"`{name}` cannot be {value!r}. Did you mean `{nearest(word, valid)}`? "
            f"Valid: {', '.join(sorted(valid))}."
        )
    return word


def as_number(value: Any) -> Any:
    """The number that a text spells, `1e5` included; anything else unchanged."""
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
    return value


def spelling(value: Any) -> str:
    return str(value).strip().lower().replace("-", "_").replace(" ", "_")


@cache
def keys_of(cls: type) -> dict[str, Key]:
    """The keys of a dataclass. A plain field is a key too, without a description or a range."""
    if any(isinstance(value, dataclasses.Field) for value in vars(cls).values()):
        raise StudyError(f"the class {cls.__name__} declares keys, so it needs `@dataclass(frozen=True)`")
    hints = typing.get_type_hints(cls)
    keys = {}
    for field in dataclasses.fields(cls):
        if field.metadata.get("derived"):  # Set by the code, never by a study.
            continue
        hint = hints[field.name]
        if typing.get_origin(hint) in (UnionType, typing.Union):
            hint = next(part for part in typing.get_args(hint) if part is not NoneType)
        keys[field.name] = dataclasses.replace(
            field.metadata.get("key", Key(default=field.default)), type=hint
        )
    return keys
