"""One call of Snakemake: it checks the study, and plans the jobs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ampsweep.core.errors import StudyError
from ampsweep.pipeline.folder import Folder
from ampsweep.pipeline.plan import Plan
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


class Invocation:
    """Snakemake's side: checks the study when made, and plans its jobs on demand."""

    def __init__(self, files: Sequence[Path], config: Mapping[str, Any]) -> None:
        """`config` is what `--config` gave: settings, study keys, and under `set` a mapping of more keys."""
        changes = {name: value for name, value in config.items() if name not in Settings.model_fields}
        if not isinstance(more := changes.pop("set", {}), Mapping):
            raise StudyError("`set` takes a mapping, as in --config 'set={N: [500, 1000]}'")
        self.settings = validated(
            Settings, {name: config[name] for name in config.keys() & Settings.model_fields}
        )
        self.folder = Folder.of(resolve(read_keys(files, overridden(changes, more))))
        self.finished = None if self.settings.retry_errors else self.folder.finished_by()
        self._work = self.finished

    def work(self, batch_jobs: int, retries: int) -> Path:
        """The work folder. `batch_jobs` is how many may be queued at once, or 0 if jobs run here."""
        if self._work is None:
            self._work = Plan.write(self.folder, self.settings, self._jobs(batch_jobs), retries).work
        return self._work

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
