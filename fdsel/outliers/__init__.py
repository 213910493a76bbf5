"""The rows that a fit sets aside, and why: spectral outliers and reference outliers."""
