"""Names for a model that follow from its content, never from its place in a grid."""

import dataclasses
import hashlib
import inspect
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

from ampsweep.core import behaviour
from ampsweep.core.component import SUMMARY_SUFFIX, Component, built_in
from ampsweep.core.errors import StudyError
from ampsweep.core.key import Role, keys_of
from ampsweep.core.protocol import Model, Streams

# A model's name leaves out these values, and None. This table is part of the format of stored runs. It must
# not follow the keys' defaults: if a default changes, the new value then gives runs another name.
_IMPLIED = {
    "algorithm": "adaptive",
    "damping": 0.0,
    "early_stop": True,
    "flip": 0.0,
    "gain": 1.0,
    "hidden_units": 64,
    "learn": False,
    "noise": 0.0,
    "output_noise": 0.0,
    "probe": False,
    "ridge": 0.1,
    "sampler": "auto",
    "start": "uninformed",
    "target_mse": 1e-8,
    "target_step": 1e-30,
    "weight_decay": 1.0,
}


def identity(model: Model) -> str:
    """A digest of every value that shapes a run. With equal `numerics`, it makes runs interchangeable."""
    return digest(_describe(model, ("instance", "solver")))


def numerics(model: Model) -> str:
    """The versions of the code behind `model`, such as "gamp 2, glm 1"."""
    return ", ".join(sorted({version(part) for part in components(model)}))


def version(part: Component) -> str:
    """A component's name and version, and for a user's own also a digest of what it computes."""
    computed = "" if built_in(type(part)) else behaviour.first_observed(part)
    return f"{part.name} {part.version}" + (f"+{computed}" if computed else "")


def confirm(model: Model) -> None:
    """Raise `StudyError` if a user's component in `model` no longer computes what its `version` says."""
    for part in components(model):
        if not built_in(type(part)) and behaviour.observe(part) != behaviour.first_observed(part):
            raise StudyError(
                f"`{part.name}` no longer computes what it did at first: something that it reads has "
                "changed, or it takes random numbers from elsewhere than `rng`. Start again, or in Python "
                "define its class again"
            )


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


def file_digest(path: Path) -> str:
    """The SHA-256 of a file. It is read again only if it may have changed."""
    stat = path.stat()
    return _file_digest(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def components(part: Any) -> Iterator[Component]:
    """`part`, if it is a component, and all the components that it holds."""
    if isinstance(part, Component):
        yield part
    if dataclasses.is_dataclass(part):
        part = tuple(getattr(part, name) for name in keys_of(cast(type, type(part))))
    for inner in part if isinstance(part, tuple) else ():
        yield from components(inner)


def _describe(part: Any, roles: tuple[Role, ...]) -> str:
    if dataclasses.is_dataclass(part):
        cls = cast(type, type(part))
        fields = sorted(
            f"{name}={_describe(value, roles)}"
            for name, spec in keys_of(cls).items()
            if spec.role in roles and (value := getattr(part, name)) != _implied(cls, name)
        )
        return f"{getattr(part, 'name', '')}({','.join(fields)})"
    if isinstance(part, tuple):
        return f"[{','.join(_describe(item, roles) for item in part)}]"
    if isinstance(part, Path):
        # A summary lies in a folder that is named by the digest of the file that it stands for.
        return part.parent.name if part.suffix == SUMMARY_SUFFIX else file_digest(part)
    # To 12 digits, so that NumPy's 0.39999999999999997 is the 0.4 of a study file.
    return repr(float(f"{part:.12g}") if isinstance(part, float) else part)


@cache
def _implied(cls: type, name: str) -> Any:
    """The value of a key that names leave out. A plugin's own defaults are covered by its version."""
    spec = keys_of(cls)[name]
    declared = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
    if not built_in(declared):
        return None if spec.type is Path else spec.default
    return _IMPLIED.get(name)


@lru_cache(maxsize=4096)
def _file_digest(path: Path, *_changes_with: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
