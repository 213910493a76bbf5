"""Local maxima of distance correlation, and models on those points."""
