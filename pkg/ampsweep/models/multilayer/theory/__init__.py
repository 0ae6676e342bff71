"""State evolution, free entropy and thresholds of the multi-layer model.

Level 0 is the signal, and level k is the input of layer k. Each level has the mean square Q, an overlap m, an
error V = Q − m, and the precision m̂ of the message that reaches it from the side of the data. `recursion` and
`vamp` iterate these for GAMP and VAMP. `curve` traces their common fixed points, from which `prediction` and
`optimum` read what the algorithms and the Bayes-optimal estimator reach.
"""
