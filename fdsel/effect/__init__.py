"""Where along the axis a covariate acts on the curves."""
