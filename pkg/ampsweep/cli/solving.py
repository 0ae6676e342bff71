"""The command for a user's own data: solve."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, TextIO

from cyclopts import Parameter, validators

from ampsweep.core.errors import StudyError

_SUMMARY = ("status", "iterations", "rho", "scale", "standardised", "noise", "intercept")
Count = Annotated[int | None, Parameter(validator=validators.Number(gte=0))]


def solve(
    matrix: Path,
    y: Path | None = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    predict: Path | None = None,
    prior: str = "gauss_bernoulli",
    channel: str = "linear",
    rho: float | None = None,
    noise: float | None = None,
    scale: float | None = None,
    intercept: bool | None = None,
    max_iterations: int | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set", negative=())] = (),
    plugins: Annotated[tuple[str, ...], Parameter(negative=())] = (),
    matrix_name: str | None = None,
    y_name: str | None = None,
    matrix_header_lines: Count = None,
    matrix_index_columns: Count = None,
    y_header_lines: Count = None,
    y_index_columns: Count = None,
    predict_header_lines: Count = None,
    predict_index_columns: Count = None,
) -> None:
    """Find the posterior mean and variance of x from your own F and y: `ampsweep solve F.npy y.csv`.

    Files are .npy, .npz, .mat, .mtx or CSV. The exit status is 1 if the fit did not converge.

    Parameters
    ----------
    matrix
        F, one row a measurement.
    y
        The measurements. If left out, they are in the same .npz or .mat file as F.
    output
        A .npz or .csv file for the result. If left out, it is printed as CSV.
    predict
        New rows of F to predict y for. Beside `fit.csv`, the predictions go to `fit.prediction.csv`.
    prior
        The law of the signal; `ampsweep list` names them.
    channel
        How Fx is observed.
    rho
        The share of non-zeros. Learned if left out.
    noise
        The variance of the noise. Learned if left out.
    scale
        x is this times a draw from the prior. Learned if left out.
    intercept
        Whether a constant is added to Fx. If left out, the data decide.
    max_iterations
        The iteration budget.
    changes
        Another key of the prior or the channel, as in `--set bits=3`.
    plugins
        A Python file with a prior or a channel of your own.
    matrix_name
        The name of F in a .npz or .mat file that holds several matrices.
    y_name
        The same for y.
    matrix_header_lines
        The lines above the numbers in F's text file. Needed only where a heading could be data.
    matrix_index_columns
        The columns left of its numbers. Needed only where an index could be data.
    y_header_lines
        The lines above the numbers in y's text file.
    y_index_columns
        The columns left of its numbers.
    predict_header_lines
        The lines above the numbers in the text file of new rows.
    predict_index_columns
        The columns left of its numbers.
    """
    from ampsweep.own_data import solver
    from ampsweep.readers.arrays import read_matrix, read_vector
    from ampsweep.readers.layout import Layout
    from ampsweep.schema.loading import assignments
    from ampsweep.schema.plugins import load

    if y is None and matrix.suffix.lower() not in (".npz", ".mat"):
        raise StudyError(f"name the file of the measurements too: ampsweep solve {matrix} y.csv")
    targets = _targets(output, bool(predict), [matrix, y, predict, *map(Path, plugins)])
    load(plugins)
    layout = Layout(header_lines=matrix_header_lines, index_columns=matrix_index_columns)
    F = read_matrix(matrix, matrix_name, layout, "--matrix-")
    layout = Layout(header_lines=y_header_lines, index_columns=y_index_columns)
    measured = read_vector(y or matrix, y_name, layout, "--y-", size=F.shape[0])
    layout = Layout(header_lines=predict_header_lines, index_columns=predict_index_columns)
    new = read_matrix(predict, None, layout, "--predict-") if predict else None
    if new is not None and new.shape[1] != F.shape[1]:
        raise StudyError(
            f"{predict}: new rows need the {F.shape[1]} columns of F, but it has shape {new.shape}"
        )
    keys: dict[str, Any] = {"prior": prior, "channel": channel, "rho": rho, "noise": noise, "scale": scale}
    keys |= {"intercept": intercept, "max_iterations": max_iterations} | assignments(list(changes))
    if keys.keys() & {"F", "y"}:
        raise StudyError("`F` and `y` are files, not keys: ampsweep solve F.npy y.csv")
    with warnings.catch_warnings(action="ignore", category=solver.ConvergenceWarning):
        fit = solver.solve(F, measured, **keys)

    summary = {name: getattr(fit, name) for name in _SUMMARY} | {"status": str(fit.status)}
    for name, value in summary.items():
        text = f"{value:.6g}" if isinstance(value, float) else value
        print(f"{name}: {text}", file=sys.stdout if targets else sys.stderr)
    tables = [{"mean": fit.mean, "variance": fit.variance, "inclusion": fit.inclusion}]
    if new is not None:
        tables.append({"prediction": fit.predict(new), "expected": fit.expect(new)})
    _write(targets, tables, summary)
    if not fit.converged:
        sys.exit(f"ampsweep: the fit did not converge ({fit.status}); the result is its last iterate")


def _targets(output: Path | None, predicting: bool, inputs: list[Path | None]) -> list[Path]:
    """The files to write, checked before any work is done."""
    if output is None:
        return []
    suffix = output.suffix.lower()
    targets = [output, output.with_suffix(".prediction.csv")] if predicting and suffix == ".csv" else [output]
    for target in filter(Path.exists, targets):
        if any(source and source.exists() and target.samefile(source) for source in inputs):
            raise StudyError(f"{target} is one of the input files; name another `--output`")
    if suffix not in (".npz", ".csv") or output.is_dir():
        raise StudyError(f"`--output` must be a .npz or .csv file, not {output}")
    output.parent.mkdir(parents=True, exist_ok=True)
    return targets


def _write(targets: list[Path], tables: list[dict[str, Any]], summary: dict[str, Any]) -> None:
    import numpy as np

    def write_csv(file: Path | TextIO, table: dict[str, Any]) -> None:
        np.savetxt(
            file, np.column_stack(list(table.values())), "%s", ",", header=",".join(table), comments=""
        )

    if not targets:
        for table in tables:
            write_csv(sys.stdout, table)
    elif targets[0].suffix.lower() == ".npz":
        with targets[0].open("wb") as file:
            np.savez(file, **summary, **{name: array for table in tables for name, array in table.items()})
    else:
        for target, table in zip(targets, tables, strict=True):
            write_csv(target, table)
    for target in targets:
        print(f"Wrote {target}")
