"""Every key and component that a study can name."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ampsweep.core.component import Component, is_family
from ampsweep.core.key import REQUIRED, Key, keys_of
from ampsweep.core.options import Options
from ampsweep.core.protocol import Model
from ampsweep.core.study import Root

_SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


@dataclass(frozen=True)
class Entry:
    name: str
    spec: Key
    # The component that takes the key; None for `model`.
    owner: type[Component] | None


def entries(cls: type = Root, seen: set[type] | None = None) -> Iterator[Entry]:
    """The keys of `cls`, each followed by those of the components that it can name."""
    seen = set() if seen is None else seen
    for name, spec in keys_of(cls).items():
        if get_origin(spec.type) is tuple and issubclass(cls, Component):
            # Numbered parts: `layers` stands for `layer1_ratio` and the like.
            for inner, part in keys_of(get_args(spec.type)[0]).items():
                yield Entry(f"{name.removesuffix('s')}1_{inner}", part, cls)
            continue
        yield Entry(name, spec, cls if issubclass(cls, Component) else None)
        if is_family(spec.type) and spec.type not in seen:
            seen.add(spec.type)
            for member in spec.type.members().values():
                yield from entries(member, seen)


def component_rows() -> list[list[str]]:
    """Each component: the key that names it, its name, the models that take it, its keys and what it is."""
    families: dict[Any, list[Entry]] = defaultdict(list)
    for entry in entries():
        if is_family(entry.spec.type):
            families[entry.spec.type].append(entry)
    rows = []
    for family, uses in families.items():
        for name, member in family.members().items():
            owners = (use.owner for use in uses if name in (use.spec.only or [name]))
            models = ", ".join(dict.fromkeys(owner.name for owner in owners if owner))
            own = "" if family is Model else ", ".join(keys_of(member))
            rows.append([uses[0].name, name, models, own, _summary(member)])
    return rows


def key_rows() -> list[list[str]]:
    """Each key: its name, what takes it, its default and its meaning."""
    owners = defaultdict(list)
    for entry in entries():
        spec = entry.spec
        limits = " and ".join(f"{_SIGNS[kind]} {bound:g}" for kind, bound in spec.bounds.items())
        default = "required" if spec.default is REQUIRED else _shown(spec.default)
        meaning = f"{spec.doc} ({limits})" if limits else spec.doc
        owners[entry.name, default, meaning].append(entry.owner.name if entry.owner else "any study")
    rows = [[name, ", ".join(dict.fromkeys(takers)), *rest] for (name, *rest), takers in owners.items()]
    return rows + option_rows(Options, "any study")


def option_rows(schema: type[BaseModel], *taker: str) -> list[list[str]]:
    return [
        [name, *taker, _shown(field.default), field.description or ""]
        for name, field in schema.model_fields.items()
    ]


def _shown(default: object) -> str:
    return "" if default in (None, ()) else str(default).lower()


def _summary(member: type) -> str:
    # A dataclass without a docstring is given its signature for one.
    doc = member.__doc__ or ""
    return "" if doc.startswith(f"{member.__name__}(") else " ".join(doc.partition("\n\n")[0].split())
