"""The benchmarks that tools/benchmark.py runs. Each is a function from a random generator to rows."""
