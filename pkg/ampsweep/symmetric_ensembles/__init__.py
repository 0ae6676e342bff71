"""Laws of symmetric random matrices, one a file: an Ising model's couplings, or the noise around a spike."""
