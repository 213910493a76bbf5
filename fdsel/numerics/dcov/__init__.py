"""Distance covariance, its tests, and the peaks of its curve."""
