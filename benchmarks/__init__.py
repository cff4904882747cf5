"""Benchmarks of Whybench against reference libraries. `make bench` runs them all."""
