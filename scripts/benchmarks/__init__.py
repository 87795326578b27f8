"""The groups of scripts/benchmark.py. Each module has `run(bench)`, which prints its tables."""
