"""The work folder, through which a call of Snakemake talks to its jobs.

Each call that has something to do gets a new folder. Snakemake's locks, incomplete marks and deletions
then concern that folder alone, and none of the user's text enters a path or a command that it builds.
"""

import json
import os
import shutil
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

import ampsweep
from ampsweep.core.identity import components
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.settings import Settings
from ampsweep.schema.frozen import restore, snapshot
from ampsweep.sweep.jobs import Job

ROOT = Path(".snakemake", "ampsweep")


@dataclass(frozen=True)
class Plan:
    work: Path

    def write(
        self, folder: Folder, settings: Settings, jobs: list[Job], retries: int, dry: bool = False
    ) -> None:
        """Unless no job will run (`dry`), this copies the input files and plugins into the results folder."""
        work, study = self.work, folder.study
        work.mkdir(parents=True)
        # A job in a conda environment imports this very code from here.
        (work / "ampsweep").symlink_to(Path(ampsweep.__file__).parent)
        for index, job in enumerate(jobs):
            (work / f"job-{index}.json").write_text(job.model_dump_json())
        modules = {part.__module__ for part in components(study.model(next(study.points())))}
        plan = {
            "study": snapshot(study) if dry else folder.snapshot(),
            "results": str(folder.path),
            "settings": settings.model_dump(),
            "jobs": len(jobs),
            "retries": retries,
            "python": sys.executable,
            "modules": sorted(name for name in modules if name.startswith("ampsweep.")),
            "parent": [socket.gethostname(), os.getpid()],
        }
        (work / "plan.json").write_text(json.dumps(plan))

    @cached_property
    def _plan(self) -> dict[str, Any]:
        return json.loads((self.work / "plan.json").read_text())

    @cached_property
    def folder(self) -> Folder:
        return Folder(restore(self._plan["study"]), Path(self._plan["results"]))

    @property
    def settings(self) -> Settings:
        return Settings(**self._plan["settings"])

    @property
    def job_count(self) -> int:
        return self._plan["jobs"]

    @property
    def python(self) -> str:
        """The interpreter that runs Snakemake, and so has the package."""
        return self._plan["python"]

    @property
    def retries(self) -> int:
        """How often Snakemake starts a failed job again."""
        return self._plan["retries"]

    @property
    def modules(self) -> list[str]:
        """Modules that the runs need, for a job to start importing before it has read the study."""
        return self._plan["modules"]

    def job(self, index: int) -> Job:
        return Job.model_validate_json((self.work / f"job-{index}.json").read_text())

    def mark_done(self, job: int) -> None:
        """Tell Snakemake that a job reached its end. Some schedulers report a killed job as a success."""
        (self.work / f"job-{job}.done").touch()

    def abandoned(self) -> bool:
        """Whether the Snakemake that wrote this plan ran on this machine, and is gone."""
        host, pid = self._plan["parent"]
        return host == socket.gethostname() and not psutil.pid_exists(pid)

    def finish(self, source: str) -> None:
        """Show Snakemake the report, mark the study as done, and clear away its earlier work folders."""
        for output in ("report.html", "figures"):
            target = os.path.relpath((self.folder / output).resolve(), self.work.resolve())
            (self.work / output).symlink_to(target)
        self.folder.mark_finished(source, self.work)
        for other in map(Plan, set(ROOT.iterdir()) - {self.work}):
            with suppress(OSError, ValueError):  # Another call may be writing it, or removing it.
                if other._plan.get("results") == self._plan["results"] and other.abandoned():
                    shutil.rmtree(other.work)
