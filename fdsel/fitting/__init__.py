"""What every method shares: the `CalibrationSet` that it takes, and the `Fit` that it gives."""
