"""The algorithms that every model shares. Start with `protocols`, then read `gamp`, `vamp` and `loop`."""
