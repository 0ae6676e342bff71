"""Puts new results into a study's folder without destroying anything that cannot be made again.

A manifest records the digest of each file that ampsweep wrote. Whatever stands in the way of a new output is
removed only if the manifest knows it. Otherwise it moves to set-aside/<time>/.
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from ampsweep.core.identity import file_digest


class Outputs:
    """The outputs in one results folder. An output is a store, a file, or one file in figures/."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._manifest = folder, folder / ".written.json"
        # For each output, the digests of its files.
        self.written: dict[str, dict[str, str]] = {}
        # What runs.zarr was made from.
        self.origin: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self.written, self.origin = json.loads(self._manifest.read_text())
        self._moved: list[str] = []

    def intact(self) -> bool:
        """Whether every output is as it was written."""
        return all(_digests(self.folder / name) == files for name, files in self.written.items())

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder in which to build outputs for `publish`. The caller holds the folder's lock."""
        path = self.folder / ".staging"
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            if self._moved:
                names = ("some figures" if name.startswith("figures/") else name for name in self._moved)
                listed = ", ".join(dict.fromkeys(names))
                print(f"Moved to {self._aside}, so that nothing is lost: {listed}", file=sys.stderr)

    def set_aside_all(self) -> None:
        for name in list(self.written):
            self._set_aside(name)
        self._save()

    def publish(self, staging: Path, origin: dict[str, Any]) -> None:
        """Move the outputs in `staging` into place. New figures replace all the earlier ones."""
        new = [
            path.relative_to(staging).as_posix()
            for path in [*staging.iterdir(), *staging.glob("figures/*")]
            if path != staging / "figures"
        ]
        if (staging / "figures").is_dir():
            (self.folder / "figures").mkdir(exist_ok=True)
            for name in [name for name in self.written if name.startswith("figures/") and name not in new]:
                if self._ours(name):
                    (self.folder / name).unlink(missing_ok=True)
                del self.written[name]
        for name in new:
            target, files, old = self.folder / name, _digests(staging / name), staging / ".old"
            if not self._ours(name):
                self._set_aside(name)
            elif target.is_dir():
                target.rename(old)
            shutil.move(staging / name, target)
            shutil.rmtree(old, ignore_errors=True)
            self.written[name] = files
        self.origin = origin
        self._save()

    def _ours(self, name: str) -> bool:
        """Whether ampsweep wrote all that is there. Some of it may have been deleted since."""
        path = self.folder / name
        return not path.is_symlink() and _digests(path).items() <= self.written.get(name, {}).items()

    def _set_aside(self, name: str) -> None:
        self.written.pop(name, None)
        if (self.folder / name).exists() or (self.folder / name).is_symlink():
            (self._aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, self._aside / name)
            self._moved.append(name)

    @cached_property
    def _aside(self) -> Path:
        stamp = time.strftime("%Y-%m-%d_%H%M%S")
        paths = (self.folder / "set-aside" / (f"{stamp}_{n}" if n else stamp) for n in count())
        return next(path for path in paths if not path.exists())

    def _save(self) -> None:
        partial = self._manifest.with_suffix(".new")
        partial.write_text(json.dumps([self.written, self.origin]))
        partial.replace(self._manifest)


def _digests(path: Path) -> dict[str, str]:
    """Of a file, or of each file in a folder."""
    files = (file for file in [path, *path.rglob("*")] if file.is_file())
    return {file.relative_to(path).as_posix(): file_digest(file) for file in files}
