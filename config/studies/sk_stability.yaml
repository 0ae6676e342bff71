# The SK model at h = 1 turns unstable at the de Almeida-Thouless line; the printed iteration fails far sooner.
name: sk_stability
model: ising
ensemble: sk
h: 1
algorithm: [adaptive, fixed]
beta: auto
N: [256, 1024, 4096]
max_runs: 4000
target_step: 1.0e-10
precision: 0.05
