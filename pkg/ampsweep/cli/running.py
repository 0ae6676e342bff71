"""Commands that write: init, run, report and merge."""

import json
import os
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

from ampsweep.cli.arguments import Changes, StudyFile, Words, folder_of
from ampsweep.core.errors import StudyError
from ampsweep.pipeline import shipped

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
    from ampsweep.pipeline.invocation import read_keys
    from ampsweep.schema.loading import assignments
    from ampsweep.schema.resolve import resolve
    from ampsweep.sweep import memory

    if any(word.startswith("--configfile") for word in words):
        raise StudyError("name the study by itself, as in: ampsweep run my.yaml")
    named = next((word for word in words if word.lower().endswith((".yaml", ".yml"))), None)
    named = words[0] if words and not words[0].startswith("-") else named
    keys = read_keys([Path(named) if named else DEFAULT], assignments(list(changes)))
    folder = Folder.of(resolve(keys))
    flags = [
        part
        for word in words
        if word is not named
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    for place, (flag, name) in enumerate(pairwise(flags), start=1):
        if flag == "--profile" and not Path(name).is_dir() and (shipped.ROOT / "profiles" / name).is_dir():
            flags[place] = str(shipped.ROOT / "profiles" / name)
    if not any(flag.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for flag in flags):
        flags += ["--cores", "all"]
    local = len(flags) == 2 and flags[0] == "--cores" and "SNAKEMAKE_PROFILE" not in os.environ
    if local and not folder.finished_by():
        # The workflow would refuse too, but only after Snakemake's slow start.
        memory.refuse_oversize(folder.study, memory.available())

    from snakemake.cli import main

    # Snakemake gets the checked study, and batch jobs read it from there, so it lies in the shared folder.
    Path(".snakemake").mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json", dir=".snakemake") as file:
        json.dump(keys, file, ensure_ascii=False)
        file.flush()
        ours = {
            "--snakefile": shipped.ROOT / "workflow" / "Snakefile",
            "--workflow-profile": shipped.ROOT / "profiles" / "default",
            "--configfile": file.name,
        }
        main([*(f"{flag}={value}" for flag, value in ours.items()), *flags])


def report(study: StudyFile = DEFAULT, /, *, changes: Changes = ()) -> None:
    """Build the stores and the report from the runs that are finished, even during a sweep."""
    from ampsweep.pipeline import display, results

    folder = folder_of(study, changes)
    results.build(folder, partial=True)
    display.print_thresholds(folder)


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
