"""Moved to `ampsweep.readers.arrays`."""

from ampsweep.readers.arrays import finite_reals

__all__ = ["finite_reals"]
