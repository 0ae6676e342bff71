"""Finds the keys that a study's components take, and refuses the others."""

import itertools
import re
from collections import UserDict, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ampsweep.core.component import Keys
from ampsweep.core.errors import StudyError, nearest
from ampsweep.core.key import REQUIRED, Key, Value, as_number, spelling
from ampsweep.core.options import Options
from ampsweep.core.study import Root
from ampsweep.schema import catalogue
from ampsweep.schema.limits import limit_points
from ampsweep.schema.values import each


class _AnyCase(UserDict[str, Any]):
    """Holds lower-case names, and finds `N` or `K` among them."""

    def __contains__(self, name: object) -> bool:
        return str(name).lower() in self.data

    def __missing__(self, name: str) -> Any:
        return self.data[name.lower()]


class _AnyCaseSet(frozenset[str]):
    """The same for a set of names."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())


def discover(
    given: Mapping[str, Any], optional: Iterable[str]
) -> tuple[dict[str, Key], dict[str, Value], frozenset[str]]:
    """Find the keys of a study by building one model for each combination of its components.

    Parameters
    ----------
    given
        The study's values, under the names that the user typed.
    optional
        The keys that may be left out although they have no default, in lower case.

    Returns
    -------
    Every key that a model reads; the defaults on which all the models agree; and the optional keys that
    were left out.
    """
    # Each word may name another component. Numbers do not change the keys, so the first is enough.
    choices = {
        name: list(dict.fromkeys(each(value)))
        if isinstance(as_number(each(value)[0]), str)
        else each(value)[:1]
        for name, value in given.items()
    }
    limit_points({name: len(values) for name, values in choices.items()})
    keys: dict[str, Key] = {}
    found = defaultdict(set)
    for values in itertools.product(*choices.values()):
        reader = Keys(_AnyCase(zip(map(spelling, choices), values, strict=True)), _AnyCaseSet(optional))
        try:
            reader.build(Root)
        except StudyError:
            _refuse_unknown(given)  # A misspelt key is the likelier cause of a missing one.
            raise
        for name, (spec, value) in reader.taken.items():
            keys.setdefault(name, spec)
            if name not in reader.given:
                found[name].add(value)
    absent = frozenset(name for name, values in found.items() if REQUIRED in values)
    agreed = {name: values.pop() for name, values in found.items() if len(values) == 1 and name not in absent}
    return keys, {name: value for name, value in agreed.items() if value is not None}, absent


def _refuse_unknown(given: Mapping[str, Any]) -> None:
    known = {entry.name.lower() for entry in catalogue.entries()} | Options.model_fields.keys()
    for typed in given:
        name = spelling(typed)
        # A prefix, as in `student_rho` or `layer2_noise`, is the model's to judge.
        if not known & {name, name.partition("_")[2], re.sub(r"\d+", "1", name)}:
            raise StudyError(f"`{typed}` is not a key. Did you mean `{_meant(name, {})}`?") from None


def refuse_unused(given: Mapping[str, Any], keys: Mapping[str, Key]) -> None:
    """Refuse a key that is `given` but is not among the `keys` that the study's models read."""
    taken = {name.lower() for name in keys}
    for name in (name for name in given if spelling(name) not in taken):
        owners = {
            f"`{entry.owner.name}`"
            for entry in catalogue.entries()
            if entry.owner and entry.name.lower() == spelling(name)
        }
        if owners:
            raise StudyError(
                f"nothing in this study takes `{name}`; it is a key of {', '.join(sorted(owners))}"
            )
        raise StudyError(
            f"`{name}` is not a key of this study. Did you mean `{_meant(spelling(name), keys)}`?"
        )


def _meant(name: str, keys: Mapping[str, Key]) -> str:
    return nearest(name, [*keys, *Options.model_fields, *(entry.name for entry in catalogue.entries())])
