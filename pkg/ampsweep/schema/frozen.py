"""Freezes a study: it then reads private copies of its files, which no later edit can reach.

A copy lies at <folder>/<SHA-256 of its content>/<its name>.
"""

import atexit
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ampsweep.core.errors import StudyError
from ampsweep.core.identity import file_digest
from ampsweep.core.study import Study
from ampsweep.schema import plugins
from ampsweep.schema.resolve import resolve


@cache
def process_folder() -> Path:
    """A private folder for copies, which is removed when this process ends."""
    folder = TemporaryDirectory(prefix="ampsweep-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def freeze(study: Study, folder: Path) -> Study:
    """The same study, reading copies in `folder` of its input files and plugins."""
    names = [*study.input_files, *study.options.plugins]
    return replace(study, copies={name: _copy(study.path(name), folder.absolute()) for name in names})


def snapshot(study: Study) -> dict[str, Any]:
    """What another process needs to `restore` a frozen study, fit for JSON."""
    return {
        "study": study.plain(),
        "file_keys": {name: study.values(name) for name in study.file_keys},
        "copies": {name: str(path) for name, path in study.copies.items()},
        "plugin_versions": study.plugin_versions,
    }


def restore(saved: Mapping[str, Any]) -> Study:
    """The study of a `snapshot`. Raises `StudyError` if its plugins no longer compute the same."""
    raw, copies = dict(saved["study"]), {name: Path(path) for name, path in saved["copies"].items()}
    names = tuple(raw.pop("plugins", ()))
    plugins.load(names, copies)
    defaults = {name: values[0] for name, values in saved["file_keys"].items() if values}
    study = resolve_with(defaults | raw, saved["file_keys"], copies)
    if changed := set(study.plugin_versions) - set(saved["plugin_versions"]):
        raise StudyError(
            f"`{min(changed).split()[0]}` no longer computes what it did when the sweep began: a module or "
            "a file that it reads has changed. Finished runs are kept; run the study again"
        )
    return replace(study, options=study.options.model_copy(update={"plugins": names}))


def resolve_with(raw: Mapping[str, Any], file_keys: Any, copies: Mapping[str, Path], **how: bool) -> Study:
    """`resolve(raw, **how)`, where the files that `file_keys` name are read from their `copies`."""
    given = {key: raw[key] for key in file_keys if key in raw}

    def copied(value: Any) -> Any:
        return [*map(copied, value)] if isinstance(value, list) else str(copies.get(value, value))

    study = resolve({**raw, **{key: copied(value) for key, value in given.items()}}, **how)
    # Results are labelled with the user's names for the files.
    return replace(
        study,
        axes={key: tuple(given.get(key, values)) for key, values in study.axes.items()},
        fixed={key: given.get(key, value) for key, value in study.fixed.items()},
        copies=copies,
    )


def _copy(source: Path, folder: Path) -> Path:
    kept = folder / file_digest(source) / source.name
    if kept.is_file() and file_digest(kept) == kept.parent.name:
        return kept
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{uuid.uuid4().hex}"
    try:
        shutil.copyfile(source, partial)
        # Named by the copy's own content, since the source may have changed meanwhile.
        kept = folder / file_digest(partial) / source.name
        kept.parent.mkdir(exist_ok=True)
        partial.chmod(partial.stat().st_mode & ~0o222)
        return partial.replace(kept)
    finally:
        partial.unlink(missing_ok=True)
