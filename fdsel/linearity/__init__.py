"""The test of the functional linear model."""
