"""Eigenvalue distributions and their Green's functions and R-transforms."""
