"""The algorithms that every model shares. Read the modules in this order:

protocols, variances     what a denoiser, an output and a variance are
gamp, products           GAMP's step, and its linear step
vamp, ridge              VAMP's step, and its linear step
scalar, layers           a prior, a channel and a hidden layer as denoisers and outputs
loop, stopping           the loop, and when a run ends
safeguards               what is added to the textbook at finite N
symmetry, growth         the alignment of an estimate, and the stability of a fixed point

`damping`, `informed` and `learning` serve the study keys `damping`, `start` and `learn`.
"""
