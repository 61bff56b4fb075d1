"""Benchmarks of the Python package and the command line against peer libraries."""
