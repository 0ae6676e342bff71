"""Names for a model that follow from its content, never from its place in a grid."""

import dataclasses
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from ampsweep.core.component import Component
from ampsweep.core.key import Role, keys_of
from ampsweep.core.protocol import Model, Streams


def identity(model: Model) -> str:
    """Equal for models whose runs are interchangeable, given equal numerics."""
    return digest(_describe(model, ("instance", "solver")))


def numerics(model: Model) -> str:
    """The versions of the code behind `model`, such as "gamp 2, glm 1"."""
    return ", ".join(sorted({f"{part.name} {part.version}" for part in components(model)}))


def recorded(model: Model) -> frozenset[str]:
    """The switches that are on and add to what a run returns."""
    switches = {axis.switch for variable in model.measured.values() for axis in variable.axes if axis.switch}
    return frozenset(name for name in switches if getattr(model, name))


def streams(model: Model, root_seed: int, seeds: range | list[int]) -> list[Streams]:
    """The random streams of some runs. Points differ in them unless they pose the same problem."""
    problem = _describe(model, ("instance",))
    return [Streams(int(digest(f"{problem} {root_seed} {seed}"), 16)) for seed in seeds]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def components(part: Any) -> Iterator[Component]:
    if isinstance(part, Component):
        yield part
    if dataclasses.is_dataclass(part):
        part = tuple(getattr(part, name) for name in keys_of(cast(type, type(part))))
    for inner in part if isinstance(part, tuple) else ():
        yield from components(inner)


def _describe(part: Any, roles: tuple[Role, ...]) -> str:
    if dataclasses.is_dataclass(part):
        # Defaults are left out, so that a key added later does not rename the runs made before it.
        fields = sorted(
            f"{name}={_describe(value, roles)}"
            for name, spec in keys_of(cast(type, type(part))).items()
            if spec.role in roles and (value := getattr(part, name)) != spec.default
        )
        return f"{getattr(part, 'name', '')}({','.join(fields)})"
    if isinstance(part, tuple):
        return f"[{','.join(_describe(item, roles) for item in part)}]"
    if isinstance(part, Path):
        stat = part.stat()
        return _content(part, stat.st_mtime_ns, stat.st_size)
    # To 12 digits, so that NumPy's 0.39999999999999997 is the 0.4 of a study file.
    return repr(float(f"{part:.12g}") if isinstance(part, float) else part)


@lru_cache(maxsize=64)
def _content(path: Path, *_changes_with: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
