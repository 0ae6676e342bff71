"""Starts Snakemake for `ampsweep run`, and fills in what the user's flags and profiles leave open."""

import logging
import os
import signal
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ampsweep.pipeline import shipped

_PROFILES = shipped.ROOT / "profiles"


def snakemake(flags: list[str]) -> bool:
    """Run the workflow with Snakemake's command-line `flags`. Returns whether it succeeded."""
    from snakemake.cli import args_to_api
    from snakemake.exceptions import print_exception

    _ensure_cache()
    try:
        parser, arguments = parse(flags)
        if arguments.executor in (None, "local"):
            signal.signal(signal.SIGINT, _stop_quietly)
        return args_to_api(arguments, parser)
    except Exception as error:
        print_exception(error)
        return False


def _stop_quietly(*_: object) -> None:
    """After Ctrl-C the running step says that it has stopped. Snakemake would add a report of its failure."""
    logging.disable()
    raise KeyboardInterrupt


def parse(flags: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Snakemake's parser and its arguments, with the profiles applied and the cores settled."""
    from dask.system import CPU_COUNT  # Unlike Snakemake's `--cores all`, it knows a container's quota.
    from snakemake.cli import parse_args
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    flags = [
        part for flag in flags for part in (flag.split("=", 1) if flag.startswith("--profile=") else [flag])
    ]
    if "--profile" not in flags and os.environ.get("SNAKEMAKE_PROFILE"):
        flags = ["--profile", os.environ["SNAKEMAKE_PROFILE"], *flags]
    flags = [
        _profile(flag) if before == "--profile" else flag
        for before, flag in zip(["", *flags], flags, strict=False)
    ]
    if not Path("profiles", "default").exists():
        flags.insert(0, f"--workflow-profile={_PROFILES / 'default'}")
    parser, arguments = parse_args([f"--snakefile={shipped.SNAKEFILE}", *flags])
    if ExecutorPluginRegistry().get_plugin(arguments.executor or "local").common_settings.local_exec:
        # Without `jobs`, a dry run too plans for this machine, and not for batch jobs.
        arguments.cores, arguments.jobs = arguments.cores or arguments.jobs or CPU_COUNT, None
    elif arguments.dryrun and arguments.cores is None:
        arguments.cores = sys.maxsize  # A dry run would otherwise show every batch job with one core.
    return parser, arguments


def _profile(name: str) -> str:
    """The user's own profile of this name comes before the one that is shipped."""
    from snakemake.cli import get_profile_dir

    return str(_PROFILES / name) if not get_profile_dir(name) and (_PROFILES / name).is_dir() else name


def _ensure_cache() -> None:
    """Snakemake cannot start without a cache folder, and on many clusters the home folder is read-only."""
    from snakemake.common import get_appdirs

    cache = Path(get_appdirs().user_cache_dir)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").resolve())
