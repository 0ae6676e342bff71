# Where a difference between two hidden units with Gaussian weights starts to grow, measured and judged against theory.
name: committee_specialisation
model: committee
K: 2
prior: gaussian
alpha: auto
N: [500, 2000, 8000]
precision: 0.03
