"""State evolution and free entropy of the committee (Aubin et al., arXiv:1806.05451).

All hidden units are treated alike, so each K × K order parameter has only two eigenvalues (`modes`). State
evolution alternates between the prior's side, q = q(q̂) in `weights`, and the labels' side, q̂ = α G(q) in
`labels`. Both average over K units with the quadrature of `rule`. `curve` finds the fixed points,
`prediction` turns them into variables and thresholds, and `wide` treats the limit K → ∞.
"""
