# Multi-layer VAMP under a generative ReLU prior, with orthogonal or ill-conditioned weights and orthogonal measurements.
name: generative_haar
model: multilayer
prior: gaussian
layer1_channel: relu
layer1_ratio: 4
layer1_ensemble: [haar, conditioned]
layer1_kappa: 10
ensemble: haar
channel: [linear, abs]
noise: 0.001
alpha: {start: 0.05, stop: 0.6, num: 12}
N: 2000
seeds: 3
