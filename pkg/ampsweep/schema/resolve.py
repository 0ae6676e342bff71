"""Turns a study's keys into a `Study`: spelling, options, types and axes."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ampsweep.core.component import is_family
from ampsweep.core.errors import StudyError
from ampsweep.core.key import Key, as_number, pick, spelling
from ampsweep.core.options import Criterion, Options
from ampsweep.core.protocol import Model
from ampsweep.core.study import Study
from ampsweep.schema import plugins
from ampsweep.schema.discovery import discover, refuse_unused
from ampsweep.schema.limits import check
from ampsweep.schema.values import each, expand, validated


def resolve(raw: Mapping[str, Any], *, theory_only: bool = False, strict: bool = True) -> Study:
    """Check a study's keys, and build the `Study` that they describe.

    Parameters
    ----------
    raw
        The keys as the user wrote them, in any letter case.
    theory_only
        Let `N` and the model's own control be left out, and skip the checks that only simulation needs.
    strict
        Refuse a key that no component of the study takes.

    Raises
    ------
    StudyError
        If the study is invalid. The message names the key as the user or the manual spells it.
    """
    typed = _typed_names(raw)
    given = {name: raw[typed[name]] for name in typed}
    options = _options({name: given.pop(name) for name in Options.model_fields if name in given})
    plugins.load(options.plugins)
    given = {name: expand(typed[name], value) for name, value in given.items()}
    models = tuple(dict.fromkeys(Model.named(name, "model") for name in each(given.get("model", "glm"))))
    if len({model.control for model in models}) > 1:
        raise StudyError("`model`: these models have different controls, so give each its own study")

    options = _with_known_observable(options, models)

    control = spelling(options.control or models[0].control)
    optional = {"n", models[0].control} if theory_only else set()
    if spelling(given.get(control)) == "auto":
        del given[control]
        optional |= {control, "n"}
    as_typed = {typed[name]: value for name, value in given.items()}
    keys, defaults, absent = discover(as_typed, optional)
    if strict:
        refuse_unused(as_typed, keys)

    control = _pick_name("control", options.control or control, keys)
    if control == "N":
        raise StudyError(
            "`control` cannot be `N`: a threshold is found at each size, and extrapolated in `N`"
        )
    if keys[control].type is not float and (control in absent or keys[control].type is not int):
        raise StudyError(
            f"`control`: `{control}` is not a real number, so no threshold can be sought along it"
        )
    proper = {name.lower(): name for name in keys}
    values = {proper.get(name, name): value for name, value in given.items()}
    values |= {name: _convert(name, keys[name], values[name]) for name in keys.keys() & values.keys()}

    # Components come first and the sizes last, whatever the order of the file.
    swept = [name for name in {**keys, **values} if isinstance(values.get(name), tuple)]
    swept.sort(key=lambda name: (name == "N", name == control, not isinstance(values[name][0], str)))
    axes = {name: values.pop(name) for name in swept}
    study = Study(axes, values, defaults, absent, keys, models, control, options)
    check(study, theory_only)
    return study


def overridden(raw: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`raw` with the keys of `changes` added or replaced, whatever their letter case."""
    names, both = _typed_names(raw) | _typed_names(changes), {**raw, **changes}
    return {name: both[name] for name in names.values()}


def _typed_names(raw: Mapping[str, Any]) -> dict[str, str]:
    """The name of each key as the user typed it, by its standard spelling."""
    typed = {}
    for name in raw:
        if spelling(name) in typed:
            raise StudyError(f"`{name}` is given twice")
        typed[spelling(name)] = name
    return typed


def _pick_name(option: str, value: str, names: Collection[str]) -> str:
    """The one of `names` that `value` spells, in any letter case."""
    return next((name for name in names if name.lower() == spelling(value)), "") or pick(option, value, names)


def _options(given: dict[str, Any]) -> Options:
    given = {name: value for name, value in given.items() if value is not None}
    given |= {name: as_number(given[name]) for name in ("seeds", "root_seed", "max_runs") if name in given}
    if "plugins" in given:
        given["plugins"] = each(expand("plugins", given["plugins"])) if given["plugins"] else ()
    criterion = given.pop("criterion", "auto")
    if isinstance(criterion, Mapping):
        given["criterion"] = validated(Criterion, criterion, "criterion")
    elif spelling(criterion) in ("recovered", "converged"):
        given["criterion"] = spelling(criterion)
    elif spelling(criterion) != "auto":
        raise StudyError(f"`criterion` cannot be {criterion!r}: write it as {{observable: mse, below: 0.01}}")
    return validated(Options, given)


def _with_known_observable(options: Options, models: tuple[type[Model], ...]) -> Options:
    if not isinstance(options.criterion, Criterion):
        return options
    scalars = {name for model in models for name, one in model.measured.items() if not one.axes}
    observable = _pick_name("criterion.observable", options.criterion.observable, scalars)
    criterion = options.criterion.model_copy(update={"observable": observable})
    return options.model_copy(update={"criterion": criterion})


def _convert(name: str, spec: Key, given: Any) -> Any:
    def one(value: Any) -> Any:
        if is_family(spec.type):
            return spelling(value)
        converted = spec.convert(name, value)
        return value if isinstance(converted, Path) else converted

    if not isinstance(given, tuple):
        return one(given)
    if spec.role == "record":
        raise StudyError(f"`{name}` takes one value")
    values = dict.fromkeys(map(one, given))
    if spec.type in (int, float):
        return tuple({f"{value:.12g}": value for value in sorted(values)}.values())
    return tuple(values)
