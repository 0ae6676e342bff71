"""`ampsweep.solve`: the posterior of x for a user's own matrix F and measurements y.

Start at `solver`. It checks the input (`inputs`), scales the columns of F (`design`), and runs VAMP
(`iteration`) with a denoiser that learns its parameters (`denoiser`, `learning`) and one of four linear
steps (`regression`). `result` holds what it returns.
"""
