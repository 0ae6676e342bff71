"""Loads the user's own components, from files and from installed packages."""

import importlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import cloudpickle

from ampsweep.core.component import Component
from ampsweep.core.errors import StudyError
from ampsweep.core.identity import digest


def load(paths: Iterable[str] = (), copies: Mapping[str, Path] | None = None) -> None:
    """Make the components of the installed plugins, and of the Python files `paths`, known by name.

    Each file is executed anew, so its components see the present state of whatever it reads, and no theory
    that was cached for them earlier is used. A file that has an entry in `copies` is read from there.
    """
    origins = dict(_load_installed())
    for path in {Path(path).resolve(): path for path in paths}.values():
        source = (copies or {}).get(path, Path(path))
        if not source.is_file() or source.suffix != ".py":
            raise StudyError(f"`plugins`: there is no Python file {path!r}")
        _claim(_load_file(Path(path), source.read_bytes()), path, origins)


@cache
def _load_installed() -> dict[tuple[str, str], str]:
    origins: dict[tuple[str, str], str] = {}
    for name in {entry.module for entry in entry_points(group="ampsweep.plugins")}:
        module = importlib.import_module(name)
        _claim(_register(module, Path(module.__file__ or "").read_bytes()), name.partition(".")[0], origins)
    return origins


def _claim(parts: Iterable[type[Component]], origin: str, origins: dict[tuple[str, str], str]) -> None:
    for part in parts:
        if (other := origins.setdefault((part._package, part.name), origin)) != origin:
            raise StudyError(f"`plugins`: {other} and {origin} both define `{part.name}`; rename one")


def _load_file(path: Path, source: bytes) -> set[type[Component]]:
    name = f"ampsweep_plugin_{digest(str(path.resolve()))}"
    for part in _named():
        if part.__module__ == name:  # An edit may have removed it from the file.
            del part._members[part.name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    try:
        # Compiled from the source each time: a bytecode cache can miss an edit made within the second.
        exec(compile(source, module.__file__, "exec"), vars(module))
    except Exception as error:
        raise StudyError(f"`plugins`: {path} raised {type(error).__name__}: {error}") from error
    return _register(module, source)


def _named() -> list[type[Component]]:
    return [part for family in Component.__subclasses__() for part in family._members.values()]


def _register(module: ModuleType, source: bytes) -> set[type[Component]]:
    """Enter the components that `module` defines or imports from the user's other modules.

    Their version becomes a digest of all that source, so that an edit retires their runs.
    """
    modules = {module.__name__: module}
    _add_own_imports(module, modules)
    others = sorted(Path(one.__file__ or "").read_bytes() for one in modules.values() if one is not module)
    version = digest("".join(repr(text.splitlines()) for text in [source, *others]))[:12]
    parts = {
        part
        for part in [*_named(), *vars(module).values()]
        if isinstance(part, type) and issubclass(part, Component)
        if part.__module__ in modules and "name" in vars(part)
    }
    for part in parts:
        part.version, part._members[part.name] = version, part
        # The code then travels with each task, to workers that cannot see the file.
        cloudpickle.register_pickle_by_value(modules[part.__module__])
    return parts


def _add_own_imports(module: ModuleType, found: dict[str, ModuleType]) -> None:
    """Follow imports through the plugin's own package, and through modules that are not installed."""
    home = next(iter(found)).partition(".")[0]
    for value in list(vars(module).values()):
        other = inspect.getmodule(value)
        file = Path(getattr(other, "__file__", None) or "")
        if other is None or other.__name__ in found or file.suffix != ".py":
            continue
        package = other.__name__.partition(".")[0]
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        library = installed or package == "ampsweep" or file.is_relative_to(sysconfig.get_path("stdlib"))
        if package == home or not library:
            found[other.__name__] = other
            _add_own_imports(other, found)
