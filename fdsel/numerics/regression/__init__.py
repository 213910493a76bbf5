"""Least squares, PLS, ridge and Gaussian processes."""
