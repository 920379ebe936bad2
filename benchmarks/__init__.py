"""Speed and training benchmarks. `python -m benchmarks.figures` runs them all."""
