"""The one reader of users' arrays: .npy, .npz, .mat, Matrix Market and text. It never unpickles."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ampsweep.core.errors import StudyError
from ampsweep.numerics.jit import Array
from ampsweep.readers.layout import Layout

_FOREIGN = {".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".h5", ".hdf5", ".pt", ".parquet", ".gz", ".zip"}
_INFERRED = Layout()


def read_matrix(
    path: Path | str, name: str | None = None, layout: Layout = _INFERRED, flag: str = ""
) -> Array | sparse.csr_array:
    """A finite float64 matrix, sparse if it was saved so. The parameters are those of `read_vector`."""
    array = _read(Path(path), name, "matrix", layout, flag)
    if array.ndim != 2:
        raise StudyError(f"{path}: a matrix has two dimensions, but this array has shape {array.shape}")
    return array


def read_vector(
    path: Path | str,
    name: str | None = None,
    layout: Layout = _INFERRED,
    flag: str = "",
    size: int | None = None,
) -> Array:
    """Read one row or one column of numbers.

    Parameters
    ----------
    path
        A .npy, .npz, .mat or .mtx file. Any other is read as a table in text.
    name
        The array to take from a .npz or .mat file that holds several.
    layout
        Where the numbers of a table start. By default this is inferred, and a doubt is an error.
    flag
        For error messages: how this file's options start on the command line, such as "--y-".
        By default the messages name the keys of a study.
    size
        How many numbers are expected. If a column has just so many, the first is no heading.

    Returns
    -------
    A one-dimensional array of finite float64 numbers.
    """
    array = _read(Path(path), name, "vector", layout, flag, size)
    if sum(length > 1 for length in array.shape) > 1:
        hint = " (if its commas are decimal commas, use points)" if array.shape[1:] == (2,) else ""
        raise StudyError(f"{path}: one row or one column is needed, but it has shape {array.shape}{hint}")
    return (array.toarray() if sparse.issparse(array) else array).ravel()


def _read(path: Path, name: str | None, kind: str, layout: Layout, flag: str, rows: int | None = None) -> Any:
    if not path.is_file():
        raise StudyError(f"there is no file {str(path)!r}")
    try:
        return finite_reals(_pick(_load(path, layout, flag, rows), name, kind))
    except StudyError as error:
        raise StudyError(f"{path}: {error}") from None


def _load(path: Path, layout: Layout, flag: str, rows: int | None) -> dict[str, Any]:
    """The arrays of a file, by name. The parsers are imported here, since most studies read no file."""
    from scipy import io

    from ampsweep.readers.tables import read_table

    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise StudyError(f"{suffix} files are not read; save the array as .npy, .npz, .mat or CSV")
    if suffix in (".npy", ".npz", ".mat", ".mtx") and (layout.header_lines or layout.index_columns):
        raise StudyError(f"only text has header lines and index columns, and this is a {suffix} file")
    try:
        if suffix in (".npy", ".npz"):
            return _load_numpy(path)
        if suffix == ".mat":
            if io.matlab.matfile_version(path)[0] == 2:
                raise StudyError("MATLAB's -v7.3 format is not read; save it with -v7")
            return {name: array for name, array in io.loadmat(path).items() if not name.startswith("__")}
        return {"": io.mmread(path) if suffix == ".mtx" else read_table(path, layout, flag, rows)}
    except (StudyError, MemoryError):
        raise
    except Exception as error:  # Each parser has exceptions of its own for a damaged file.
        if "pickle" in str(error):
            raise StudyError(
                "it holds pickled objects or is no NumPy file. Pickles can run code and are never "
                "loaded; save an array of numbers with `numpy.save`"
            ) from None
        raise StudyError(f"cannot be read as {suffix or 'text'}: {error}") from None


def _load_numpy(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        return {"": sparse.load_npz(path)} if {"format", "shape", "data"} <= set(loaded) else dict(loaded)


def _pick(arrays: dict[str, Any], name: str | None, kind: str) -> Any:
    if name in arrays:
        return arrays[name]
    if name is None:
        axes = 2 if kind == "matrix" else 1
        found = [one for one in arrays.values() if len(arrays) == 1 or sum(n > 1 for n in one.shape) == axes]
        if len(found) == 1:
            return found[0]
    wanted = f"exactly one {kind}" if name is None else f"an array named {name!r}"
    held = ", ".join(f"{label or 'an unnamed array'} {array.shape}" for label, array in arrays.items())
    raise StudyError(f"it should hold {wanted}, but it holds {held or 'nothing'}")


def finite_reals(array: Any) -> Any:
    """A dense or sparse array as float64, or a `StudyError` that says what is wrong with it."""
    if array.dtype.kind not in "biuf":
        raise StudyError(f"real numbers are needed, but its entries are of type {array.dtype}")
    if 0 in array.shape:
        raise StudyError("it holds no numbers")
    if sparse.issparse(array):
        if hasattr(array, "check_format"):
            try:
                array.check_format()
            except ValueError as error:
                raise StudyError(f"its sparse matrix is damaged: {error}") from None
        array = sparse.coo_array(array, dtype=float)
        bad = np.transpose(array.coords)[~np.isfinite(array.data)]
        array = array.tocsr()
    else:
        array = np.asarray(array, float, order="C")
        bad = np.argwhere(~np.isfinite(array))
    if len(bad):
        place = ", ".join(str(index + 1) for index in bad[0])
        raise StudyError(f"entry ({place}), counting from 1, is NaN or infinite ({len(bad)} in all)")
    return array
