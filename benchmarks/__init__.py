"""Speed, memory and calibration. Run a module from the top of a checkout: `python -m benchmarks.speed`."""
