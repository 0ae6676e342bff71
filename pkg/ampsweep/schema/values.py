"""One value, a list or a range, as plain Python values."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ampsweep.core.errors import StudyError, nearest
from ampsweep.core.key import spelling
from ampsweep.core.options import Finite
from ampsweep.schema.loading import MAX_VALUES


class Range(BaseModel):
    """From `start` up to and including `stop`."""

    model_config = ConfigDict(extra="forbid")

    start: Finite
    stop: Finite
    num: int | None = Field(None, ge=1, le=MAX_VALUES)
    step: Finite | None = Field(None, gt=0)
    log: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.num is None) == (self.step is None):
            raise ValueError("give exactly one of `num` and `step`")
        if self.log and (self.step or min(self.start, self.stop) <= 0):
            raise ValueError("`log` needs `num`, and positive ends")
        if self.step and not 0 <= (self.stop - self.start) / self.step < MAX_VALUES:
            raise ValueError(f"`step` must lead up from `start` to `stop` in at most {MAX_VALUES:,} values")
        return self

    def values(self) -> list[float]:
        if self.step:
            grid = self.start + self.step * np.arange(int((self.stop - self.start) / self.step + 1e-9) + 1)
        else:
            grid = (np.geomspace if self.log else np.linspace)(self.start, self.stop, self.num or 1)
        # Rounded, so that .sel(alpha=0.35) finds what a person would call 0.35.
        return [float(f"{value:.12g}") for value in (grid if self.log else grid.round(14))]


def expand(name: str, given: Any) -> Any:
    """A tuple for a list or a range, and otherwise the one value."""
    if isinstance(given, Mapping):
        given = validated(Range, given, name).values()
        given = list(map(round, given)) if spelling(name) == "n" else given
    if hasattr(given, "__array__"):
        given = np.asarray(given).tolist()
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return _single(name, given)
    values = tuple(_single(name, item) for item, _ in zip(given, range(MAX_VALUES + 1), strict=False))
    if not values or None in values:
        raise StudyError(f"`{name}` has an empty list, or an empty place in its list")
    if len(values) > MAX_VALUES:
        raise StudyError(f"`{name}` has more than the limit of {MAX_VALUES:,} values")
    return values


def each(expanded: Any) -> tuple[Any, ...]:
    """The values in what `expand` returns."""
    return expanded if isinstance(expanded, tuple) else (expanded,)


def validated(schema: type[BaseModel], given: Mapping[str, Any], within: str = "") -> Any:
    """`given` as a pydantic model, or an error that names the key."""
    try:
        return schema(**{spelling(name): value for name, value in given.items()})
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        label = ".".join(filter(None, [within, *map(str, problem["loc"])]))
        if problem["type"] == "extra_forbidden":
            meant = nearest(str(problem["loc"][-1]), schema.model_fields)
            raise StudyError(f"`{label}` is not a key. Did you mean `{meant}`?") from None
        if problem["type"] == "missing":
            raise StudyError(f"`{label}` is missing") from None
        cause = problem["msg"].removeprefix("Value error, ").lower()
        raise StudyError(f"`{label}` cannot be {problem['input']!r}: {cause}") from None


def _single(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is not None and not isinstance(value, bool | int | float | str):
        raise StudyError(f"`{name}` takes a value, a flat list or a range, not a {type(value).__name__} here")
    return value
