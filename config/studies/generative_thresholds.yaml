# Measured thresholds under a generative ReLU prior: losing the signs costs almost no measurements.
name: generative_thresholds
model: multilayer
prior: gaussian
layer1_channel: relu
layer1_ratio: 4
channel: [linear, abs]
alpha: auto
N: [256, 512, 1024]
precision: 0.03
max_runs: 1200
