"""A study's folder under results/."""

import csv
import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

import ampsweep
from ampsweep.core import identity
from ampsweep.core.errors import StudyError
from ampsweep.core.study import Study
from ampsweep.pipeline.outputs import Outputs
from ampsweep.schema import frozen
from ampsweep.sweep import parts


@dataclass(frozen=True)
class Folder:
    study: Study
    path: Path

    @classmethod
    def of(cls, study: Study) -> "Folder":
        name = study.options.name
        if not name:
            raise StudyError("`name` is missing: the output goes to results/<name>/")
        unfit = any(letter in "/\\" or unicodedata.category(letter).startswith("C") for letter in name)
        if unfit or not name.strip(". ") or len(name.encode()) > 200:
            raise StudyError(f"`name` cannot be {name!r}: it must name one folder, in at most 200 bytes")
        return cls(study, Path("results", name))

    def frozen(self) -> "Folder":
        """The same, with a study that reads copies of its input files and plugins. They go in inputs/."""
        return replace(self, study=frozen.freeze(self.study, self / "inputs"))

    def snapshot(self) -> dict[str, Any]:
        """Freeze the study, and return what a later job passes to `frozen.restore`. It is fit for JSON."""
        return frozen.snapshot(self.frozen().study)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def parts(self) -> Path:
        return self / "parts"

    def locked(self) -> FileLock:
        """Lets one process at a time build the results. The lock ends with its process."""
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self / ".lock")

    def source(self) -> str:
        """A digest of all that the results depend on: the study, the code and the parts."""
        study = self.study
        # The extremes cover every component and file, but a plugin may read other data on each curve.
        models = [study.model(point) for point in study.extremes()]
        models += [curve.model() for curve in study.curves if study.plugin_versions]
        code = sorted({identity.numerics(model) + identity.identity(model) for model in models})
        keys = dict(study.defaults) | study.plain()
        inputs = [keys, code, ampsweep.__version__, parts.fingerprint(self.parts)]
        return identity.digest(json.dumps(inputs, sort_keys=True))

    def mark_finished(self, source: str, work: Path) -> None:
        (self / ".finished").write_text(json.dumps([source, str(work)]))

    def finished_by(self) -> Path | None:
        """The work folder of the invocation that made the results, if they are whole and up to date."""
        with suppress(OSError, ValueError):
            source, work = json.loads((self / ".finished").read_text())
            outputs = Outputs(self.path)
            if source == outputs.origin.get("source") == self.source() and outputs.intact():
                return Path(work) if Path(work).is_dir() else None
        return None

    def thresholds(self) -> list[dict[str, str]]:
        with (self / "thresholds.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
