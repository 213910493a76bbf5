"""Slices, kernels and tests of dimension reduction."""
