"""Commands that write: init, run, report and merge."""

import json
import os
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from ampsweep.cli.arguments import Changes, StudyFile, Words, folder_of
from ampsweep.core.errors import StudyError
from ampsweep.pipeline import launch, shipped

DEFAULT = Path("study.yaml")


def init(path: Path = DEFAULT, /, *, example: str = "sensing") -> None:
    """Write a study file to start from.

    Parameters
    ----------
    path
        The file to create.
    example
        The study of the gallery to copy; `ampsweep list` names them.
    """
    from ampsweep.core.key import pick

    studies = shipped.studies()
    if path.exists():
        raise StudyError(f"{path} exists already; name another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(studies[pick("--example", example, studies)], path)
    print(f"Wrote {path}. Edit it, then: ampsweep run {path}")


def run(*words: Words, changes: Changes = ()) -> None:
    """Run a study: `ampsweep run my.yaml [Snakemake's flags]`.

    It makes only the runs that are missing, on all cores unless `--cores` says otherwise.
    `--profile slurm` (or pbs, sge, lsf) submits them to a cluster.

    Parameters
    ----------
    words
        The study's YAML file (study.yaml if left out), then flags for Snakemake.
    """
    from ampsweep.pipeline.folder import Folder
    from ampsweep.pipeline.invocation import read_keys, refuse_windows
    from ampsweep.schema.loading import assignments
    from ampsweep.schema.resolve import resolve
    from ampsweep.sweep import memory

    refuse_windows()
    if any(word.startswith("--configfile") for word in words):
        raise StudyError("name the study by itself, as in: ampsweep run my.yaml")
    study, flags = _study_and_flags(words)
    keys = read_keys([study], assignments(list(changes)))
    folder = Folder.of(resolve(keys))
    if not flags and "SNAKEMAKE_PROFILE" not in os.environ and not folder.finished_by():
        # The workflow would refuse too, but only after Snakemake's slow start.
        memory.refuse_oversize(folder.study, memory.available())

    # Snakemake gets the checked study, and batch jobs read it from there, so it lies in the shared folder.
    Path(".snakemake").mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json", dir=".snakemake") as file:
        json.dump(keys, file, ensure_ascii=False)
        file.flush()
        sys.exit(0 if launch.snakemake([f"--configfile={file.name}", *flags]) else 1)


def _study_and_flags(words: tuple[str, ...]) -> tuple[Path, list[str]]:
    """The study is the first word, or else the first YAML file that is not a profile."""
    for place, (before, word) in enumerate(pairwise(["", *words])):
        is_yaml = word.lower().endswith((".yaml", ".yml")) and not before.endswith("profile")
        if not word.startswith("-") and (is_yaml or place == 0):
            return Path(word), [*words[:place], *words[place + 1 :]]
    return DEFAULT, list(words)


def report(study: StudyFile = DEFAULT, /, *, changes: Changes = ()) -> None:
    """Build the stores and the report from the runs that are finished, even during a sweep."""
    from ampsweep.pipeline import display, results

    folder = folder_of(study, changes)
    results.build(folder, partial=True)
    display.print_thresholds(folder)
    display.fail_if_only_errors(folder)


def merge(study: StudyFile, /, *sources: Path, changes: Changes = ()) -> None:
    """Add the runs made on other machines to a study's results, and rebuild them.

    Parameters
    ----------
    sources
        Copies of the other machines' results/NAME folders.
    """
    from ampsweep.pipeline.merge import merge
    from ampsweep.pipeline.survey import Survey

    if not sources:
        raise StudyError("name the folders to merge: ampsweep merge my.yaml FOLDER...")
    folder = folder_of(study, changes)
    before, added = Survey.of(folder).statuses().total(), merge(folder.parts, sources)
    used = Survey.of(folder).statuses().total() - before
    print(f"Added {used:,} runs to the study.")
    if added > used:
        print(f"{added - used:,} more are kept unused: they have other keys, `root_seed`, seeds or numerics.")
    report(study, changes=changes)
