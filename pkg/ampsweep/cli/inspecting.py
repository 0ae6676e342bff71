"""Commands that look at a study's runs: plan, status and replay."""

from dataclasses import replace
from typing import Any

from ampsweep.cli.arguments import Changes, StudyFile, Words, folder_of
from ampsweep.cli.running import DEFAULT
from ampsweep.core.errors import StudyError


def plan(study: StudyFile = DEFAULT, /, *, changes: Changes = ()) -> None:
    """Estimate the runs, core-hours, memory and disk that a study still needs."""
    from ampsweep.pipeline.display import print_table
    from ampsweep.sweep import forecast, memory

    folder = folder_of(study, changes)
    loads = forecast.remaining(folder.study, folder.parts)
    peak = max((load.bytes for load in loads), default=0) + memory.PROCESS_BYTES
    runs = sum(load.runs for load in loads)
    rows = [
        ("runs", f"{runs:,}"),
        ("core-hours", f"{forecast.core_hours(loads):.3g}"),
        ("peak memory of a worker (GB)", f"{peak / 1e9:.3g}"),
        ("memory to assemble (GB)", f"{(runs * memory.RESULT_BYTES + memory.PROCESS_BYTES) / 1e9:.3g}"),
        ("disk (MB)", f"{forecast.disk_bytes(folder.study, loads) / 1e6:.3g}"),
    ]
    print_table(["still to do", "estimate"], rows)
    if folder.study.adaptive:
        print(f"`{folder.study.control}: auto` depends on the results: this assumes that theory holds.")
    if peak > memory.available():
        print("The largest run does not fit in this machine's memory.")


def status(study: StudyFile = DEFAULT, /, *, changes: Changes = ()) -> None:
    """Show how far a study has got, and its failures. It is safe during a sweep."""
    from ampsweep.pipeline.display import print_table
    from ampsweep.pipeline.survey import Survey

    folder = folder_of(study, changes)
    survey = Survey.of(folder)
    counts = survey.statuses()
    print_table(["status", "runs"], [*sorted(counts.items()), ("not_run", survey.missing)])
    scope = " so far; the search may ask for more" if folder.study.adaptive and survey.missing else ""
    print(f"{counts.total():,} of {counts.total() + survey.missing:,} runs are done{scope}.")
    for warning in survey.warnings():
        print(warning)


def replay(study: StudyFile, /, *run: Words, changes: Changes = ()) -> None:
    """Make one stored run again, and show its trace.

    Parameters
    ----------
    run
        The seed and a value for each swept key, as in `rho=0.3 alpha=0.5 N=2000 seed=7`.
    """
    import numpy as np

    from ampsweep.core.protocol import ITERATION
    from ampsweep.pipeline.display import print_table
    from ampsweep.schema.loading import assignments
    from ampsweep.schema.resolve import overridden, resolve
    from ampsweep.sweep import parts
    from ampsweep.sweep.batch import Place, Site, Work, execute
    from ampsweep.sweep.ledger import Ledger

    folder, chosen = folder_of(study, changes), assignments(list(run))
    if not (seed := str(chosen.pop("seed", ""))).isdecimal():
        raise StudyError("`seed` is missing: name the run, as in seed=7")
    # Not strict: this run's components need not take every key of the study.
    single = resolve(overridden(folder.study.plain(), chosen), strict=False)
    if unknown := {*single.axes, *single.fixed} - folder.study.keys.keys():
        raise StudyError(f"`{unknown.pop()}` is not a key of this study")
    if vague := [*single.open, *(name for name, values in single.axes.items() if len(values) > 1)]:
        raise StudyError(f"give one value for `{'`, `'.join(vague)}`, as in {vague[0]}=...")
    model, seeds = single.model(next(single.points())), range(int(seed), int(seed) + 1)
    work = Work(Site(model, single.options.root_seed, Place("", model.N, 0.0)), seeds)
    numbers = {name: variable for name, variable in model.measured.items() if not variable.axes}
    stored = Ledger(parts.read(folder.parts)).table({(model.N, 0.0): work}, numbers)
    if stored.empty:
        raise StudyError(f"{folder.parts} holds no such run, made by the present numerics")

    (again,) = execute([Work(replace(work.site, model=replace(model, traces=True)), seeds)])
    traces: dict[str, Any] = {
        name: runs[0] for name, runs in again.arrays.items() if ITERATION in model.measured[name].axes
    }
    columns = [
        np.moveaxis(trace, model.measured[name].axes.index(ITERATION), 0) for name, trace in traces.items()
    ]
    print_table(
        ["iteration", *traces], ([step, *row] for step, row in enumerate(zip(*columns, strict=False), 1))
    )
    now = {"status": again.status[0], "message": again.message[0]}
    now |= {name: again.scalars[name][0] for name in numbers if name in again.scalars}
    print_table(["", "stored", "replayed"], ([name, stored[name][0], value] for name, value in now.items()))
