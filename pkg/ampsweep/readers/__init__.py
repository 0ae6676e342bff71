"""Reads the matrices and vectors that users bring in files."""
