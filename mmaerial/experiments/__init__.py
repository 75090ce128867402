"""The demo, benchmarks, sweeps and publishing."""
