"""The ensembles of the Ising model's coupling matrix, one a file."""
