"""One call of Snakemake: it checks the study, and plans the jobs."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ampsweep.core.errors import StudyError
from ampsweep.pipeline.display import print_thresholds
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.plan import ROOT, Plan
from ampsweep.pipeline.settings import Settings
from ampsweep.schema import loading
from ampsweep.schema.resolve import overridden, resolve
from ampsweep.schema.values import validated
from ampsweep.sweep import jobs, memory


def read_keys(files: Sequence[Path], changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Later files, and then `changes`, replace whole keys."""
    raw: dict[str, Any] = {}
    for keys in [*map(loading.read, files), changes or {}]:
        raw = overridden(raw, keys)
    return raw


def refuse_windows() -> None:
    if os.name == "nt":
        raise StudyError(
            "sweeps need Linux or macOS. On Windows, use WSL (`wsl --install`), or `simulate` from Python"
        )


class Invocation:
    """Snakemake's side: checks the study when made, and plans its jobs on demand.

    Parameters
    ----------
    keys
        The study's keys, as read from its file.
    config
        What `--config` or an enclosing workflow gave: execution settings, keys that replace the study's,
        and under `set` a mapping of more keys.
    prefix
        The folder that holds results/.
    """

    def __init__(self, keys: Mapping[str, Any], config: Mapping[str, Any], prefix: Path = Path()) -> None:
        refuse_windows()
        changes = {name: value for name, value in config.items() if name not in Settings.model_fields}
        if not isinstance(more := changes.pop("set", {}), Mapping):
            raise StudyError("`set` takes a mapping, as in --config 'set={N: [500, 1000]}'")
        self.settings = validated(
            Settings, {name: config[name] for name in config.keys() & Settings.model_fields}
        )
        folder = Folder.of(resolve(overridden(keys, overridden(changes, more))))
        self.folder = replace(folder, path=prefix / folder.path)
        self._finished = None if self.settings.retry_errors else self.folder.finished_by()
        self._new = ROOT / uuid.uuid4().hex[:12]
        self._work: Path | None = None
        self.work_names = [work.name for work in (self._new, self._finished) if work]

    def work(self, batch_jobs: int, retries: int, forced: bool, executing: bool, dry: bool) -> Path:
        """The work folder: a new one, or that of the call which finished the study, with nothing left to do.

        Parameters
        ----------
        batch_jobs
            How many jobs may be queued at once, or 0 if they run on this machine.
        retries
            How often Snakemake starts a failed job again.
        forced
            Whether the user asked for rules to be run again.
        executing
            False if Snakemake only prints something, such as the DAG, to which nothing may be added.
        dry
            Whether no job will run, as with `-n` or `--dag`.
        """
        if self._work:
            return self._work
        if self._finished and not forced and (self._finished / "report.html").exists():
            self._work = self._finished
            if executing:
                print_thresholds(self.folder)
        else:
            Plan(self._new).write(self.folder, self.settings, self._jobs(batch_jobs), retries, dry)
            self._work = self._new
        return self._work

    def print_results(self) -> None:
        """Print the verdicts, if this call got as far as the report."""
        if self._work and (self._work / "report.html").exists():
            print_thresholds(self.folder)
            if not self.folder.finished_by():
                print("An input file or the stored runs changed meanwhile. Run the same command again.")

    def _jobs(self, batch_jobs: int) -> list[jobs.Job]:
        study, settings = self.folder.study, self.settings
        limits = jobs.Limits(
            batch_jobs, settings.job_cores, 1e9 * settings.job_gigabytes, 60 * settings.walltime
        )
        if settings.workers == "local" and not batch_jobs:
            memory.refuse_oversize(study, memory.available())
        elif settings.workers == "local" or settings.workers in jobs.QUEUES:
            memory.refuse_oversize(study, limits.bytes, "`job_gigabytes` allows")
        elif "://" not in settings.workers and not Path(settings.workers).is_file():
            raise StudyError(
                f"`workers` cannot be {settings.workers!r}: give local, {', '.join(jobs.QUEUES)}, "
                "or the address or scheduler file of a Dask scheduler"
            )
        if settings.workers != "local" or not batch_jobs:
            return [jobs.Job()]
        from ampsweep.sweep.forecast import remaining  # A local job plans for itself, and so starts sooner.

        planned = jobs.split(remaining(study, self.folder.parts, settings.retry_errors), limits)
        if settings.retry_errors:  # The likeliest cause of an error on a cluster is too little memory.
            return [job.model_copy(update={"bytes": limits.bytes}) for job in planned]
        return planned
