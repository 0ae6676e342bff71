# Hysteresis in noisy compressed sensing: between the two spinodals, AMP stays on the branch where it starts.
name: hysteresis
channel: linear
rho: 0.4
noise: 1.0e-5
start: [uninformed, informed]
alpha: {start: 0.44, stop: 0.66, num: 23}
N: [400, 1200, 3600]
seeds: 12
precision: 0.02
