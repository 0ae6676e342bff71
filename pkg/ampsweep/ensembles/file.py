"""The user's own matrix."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ampsweep.core.component import SUMMARY_SUFFIX
from ampsweep.core.errors import StudyError
from ampsweep.core.key import key
from ampsweep.core.protocol import Cost
from ampsweep.ensembles.base import Ensemble, MatrixSpec
from ampsweep.numerics.jit import Array
from ampsweep.operators.base import Operator
from ampsweep.operators.dense import Dense, dense_cost
from ampsweep.operators.factored import Factored, factor, factor_cost, nonzero
from ampsweep.readers.arrays import read_matrix
from ampsweep.readers.layout import Layout
from ampsweep.spectra.gram import Gram

# The spectrum is computed at this many numbers of rows up to N, and at a third as many for each doubling.
_RUNGS = 24
# Generalisation errors are averaged over at most this many of the rows that a run leaves out.
_MOST_UNSEEN = 10_000
# Spectra count as quick up to this sum of M·N·min(M, N), as for all the rungs of a 300 × 300 matrix.
_QUICK_WORK = 3e8


@dataclass(frozen=True)
class File(Ensemble, Layout, name="file"):
    """The first M rows of your own matrix, scaled so that tr(FᵀF) = M."""

    version = 2

    matrix: Path = key("a .npy, .npz, .mat or CSV file with a row for each measurement")

    isotropic_rows = False

    # Factors and theory are cached by ensemble, and a file that has changed is another ensemble.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and self._edition == other._edition

    def __hash__(self) -> int:
        return hash(self._edition)

    @cached_property
    def _edition(self) -> tuple[object, ...]:
        stat = self.matrix.stat()
        return self.matrix, stat.st_mtime_ns, stat.st_size, self.header_lines, self.index_columns

    @property
    def columns(self) -> int:
        return _sizes(self)[1]

    @property
    def largest_alpha(self) -> float:
        return _sizes(self)[0] / self.columns

    def check(self, shape: tuple[int, int]) -> None:
        rows, columns, _ = _sizes(self)
        if shape[1] != columns:
            raise StudyError(f"`N` cannot be {shape[1]}: {self.matrix} has {columns} columns. Leave `N` out")
        if shape[0] > rows:
            raise StudyError(
                f"`alpha` = {shape[0] / columns:.4g} needs {shape[0]} rows, but {self.matrix} has {rows}: "
                f"`alpha` can be at most {self.largest_alpha:.4g}"
            )

    def draw(self, rng: np.random.Generator, spec: MatrixSpec) -> Operator:
        return Dense(_head(self, spec.shape[0]))

    def unseen_rows(self, shape: tuple[int, int]) -> Array:
        """The rows after the first M, scaled by the same factor as those. There may be none."""
        used = shape[0]
        return _scaled(self, used, slice(used, used + _MOST_UNSEEN))

    def cost(self, spec: MatrixSpec, products: float) -> Cost:
        return dense_cost(spec.shape, np.dtype(float), products + 10) + Cost(0, 8 * _sizes(self)[2])

    def factored(self, rng: np.random.Generator, spec: MatrixSpec) -> Factored:
        return _factored(self, spec.shape[0], np.dtype(float) if spec.dense else spec.dtype)

    def factored_cost(self, spec: MatrixSpec, products: float) -> Cost:
        # The runs of a batch share one decomposition.
        once = factor_cost(spec.shape, 0)
        return self.cost(spec, 2 * products) + Cost(once.seconds / 10, once.bytes)

    def spectrum(self, alpha: float) -> Gram:
        """Theory tries thousands of values of α, so this mixes the spectra at the two nearest rungs."""
        rungs = _rungs(self)
        place = float(np.interp(alpha * self.columns, rungs, np.arange(len(rungs))))
        parts = [(_spectrum(self, rungs[math.floor(place)]), 1 - place % 1)]
        if place % 1:
            parts.append((_spectrum(self, rungs[math.ceil(place)]), place % 1))
        values = np.concatenate([part.values / max(part.alpha, 1) for part, _ in parts])
        weights = np.concatenate([part.weights * share for part, share in parts])
        # Past the ends the nearest spectrum is stretched. That only closes the curve of fixed points.
        first, last = rungs[0] / self.columns, rungs[-1] / self.columns
        weights *= min(alpha / first, 1)
        if alpha > last:
            weights *= min(alpha / last, 1 / weights.sum())
        return Gram(alpha, values * (alpha / (weights @ values)), weights)

    def summary(self, quick: bool) -> dict[str, Any] | None:
        """The shape, and the squared singular values at the rungs. No entry and no singular vector."""
        missing = set(_rungs(self)) - _known_spectra(self).keys()
        if quick and sum(rows * self.columns * min(rows, self.columns) for rows in missing) > _QUICK_WORK:
            return None
        arrays: dict[str, Any] = {self.label("sizes"): _sizes(self)}
        for rows in _rungs(self):
            with suppress(StudyError):  # Rows that are all zero have no spectrum, which a study may not need.
                arrays[self.label(rows)] = _spectrum(self, rows).values
        return arrays


@lru_cache(maxsize=4)
def _entries(file: File) -> Any:
    if file.matrix.suffix == SUMMARY_SUFFIX:
        raise StudyError(f"this needs the entries of {file.matrix.stem}, but a store holds only its spectra")
    return read_matrix(file.matrix, layout=file)


def _summarised(file: File, what: str | int) -> Array | None:
    """An array of the summary, if that stands in for the matrix."""
    return np.load(file.matrix).get(file.label(what)) if file.matrix.suffix == SUMMARY_SUFFIX else None


@lru_cache(maxsize=1024)
def _sizes(file: File) -> list[int]:
    """The numbers of rows, of columns, and of entries that take memory."""
    held = _summarised(file, "sizes")
    return [*_entries(file).shape, _entries(file).size] if held is None else held.tolist()


def _rows(file: File, which: slice) -> Array:
    rows = _entries(file)[which]
    return rows.toarray() if sparse.issparse(rows) else rows


def _scaled(file: File, used: int, which: slice) -> Array:
    """Some rows, times the factor that gives the first `used` rows a mean squared length of 1."""
    head = _rows(file, slice(used))
    largest = np.abs(head).max()  # Dividing by it first keeps the squares from overflow and underflow.
    if not largest:
        raise StudyError(f"{file.matrix}: its first {used} rows are all zero")
    return _rows(file, which) / largest * (math.sqrt(used) / np.linalg.norm(head / largest))


def _head(file: File, rows: int) -> Array:
    return _scaled(file, rows, slice(rows))


@lru_cache(maxsize=1)
def _factored(file: File, rows: int, dtype: np.dtype) -> Factored:
    return factor(_head(file, rows), dtype)


@lru_cache(maxsize=16)
def _rungs(file: File) -> list[int]:
    rows, columns, _ = _sizes(file)
    ratios = np.r_[np.arange(1, _RUNGS) / _RUNGS, 2 ** np.arange(0, 30, 3 / _RUNGS)]
    return sorted({min(math.ceil(ratio * columns), rows) for ratio in ratios})


@lru_cache(maxsize=64)
def _known_spectra(file: File) -> dict[int, Gram]:
    return {}


def _spectrum(file: File, rows: int) -> Gram:
    if rows not in (known := _known_spectra(file)):
        if (values := _summarised(file, rows)) is None:
            values = nonzero(linalg.svdvals(_head(file, rows)), (rows, file.columns)) ** 2
        known[rows] = Gram(rows / file.columns, values, np.full(len(values), 1 / file.columns))
    return known[rows]
