"""Commands that need no runs: theory and list."""

from itertools import product
from math import isnan, nan
from pathlib import Path
from typing import Any

from ampsweep.cli.arguments import Words


def theory(*words: Words) -> None:
    """Print the theory of a study file, or of keys: `ampsweep theory channel=relu 'rho=[0.1,0.3]'`.

    Parameters
    ----------
    words
        A study's YAML file, keys as `key=value` or `--key value`, or a file and then keys.
    """
    from ampsweep.analysis import predictions  # Not `predict`, which spends a second on importing xarray.
    from ampsweep.pipeline.display import print_table
    from ampsweep.schema import loading
    from ampsweep.schema.resolve import overridden, resolve

    named = bool(words) and not words[0].startswith("-") and ("=" not in words[0] or Path(words[0]).is_file())
    keys = overridden(loading.read(Path(words[0])) if named else {}, loading.assignments(list(words[named:])))
    study = resolve(keys, theory_only=True)
    predictions.refuse_auto(study)
    grid = {name: values for name, values in study.axes.items() if name != "N"}
    for ask in (predictions.at_points, predictions.boundaries):
        axes, found = ask(study, grid)
        columns = {
            name: [_cell(cell) for cell in cells]
            for name, cells in found.items()
            # Traces are too long for a table, but a list of further transitions is short.
            if ask is predictions.boundaries or not study.predicted[name].axes
        }
        columns = {name: cells for name, cells in columns.items() if any(cell is not nan for cell in cells)}
        if columns:
            rows = zip(product(*axes.values()), *columns.values(), strict=True)
            print_table([*axes, *columns], ([*point, *cells] for point, *cells in rows))
    if not columns:
        print("Theory predicts no transition here.")


def _cell(value: Any) -> Any:
    """A prediction as the table shows it: text, a number, or `nan` itself if there is none."""
    if getattr(value, "ndim", 0):
        return ", ".join(f"{number:.7g}" for number in value)
    return nan if value is None or (not isinstance(value, str) and isnan(value)) else value


def catalogue(*, plugins: tuple[str, ...] = ()) -> None:
    """List the models and their components, the keys of each, and the gallery.

    Parameters
    ----------
    plugins
        A Python file with components of your own.
    """
    from ampsweep.pipeline import shipped
    from ampsweep.pipeline.display import print_table
    from ampsweep.schema import catalogue
    from ampsweep.schema.plugins import load

    load(plugins)
    print_table(["key", "value", "in", "its keys", "what it is"], catalogue.component_rows())
    print()
    print_table(["key", "taken by", "default", "meaning"], catalogue.key_rows())
    print()
    firsts = {
        name: path.read_text(encoding="utf-8").partition("\n")[0] for name, path in shipped.studies().items()
    }
    print_table(["example", "what it shows"], ([name, line.lstrip("# ")] for name, line in firsts.items()))
