# Multi-layer VAMP under a generative ReLU prior with orthogonal or ill-conditioned weights. F has orthogonal rows.
name: generative_haar
model: multilayer
prior: gaussian
layer1_channel: relu
layer1_ratio: 4
layer1_ensemble: [haar, conditioned]
layer1_kappa: 10
ensemble: haar
channel: [linear, abs]
noise: 0.01
alpha: {start: 0.1, stop: 0.9, num: 9}
N: 2000
seeds: 12
