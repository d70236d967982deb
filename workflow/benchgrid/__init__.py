"""Measure a matrix of machines, kernels and precisions, and keep it current."""

__version__ = "0.1.0"
