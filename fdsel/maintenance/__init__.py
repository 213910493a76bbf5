"""A model after the day of its fit: checks, transfers, and the samples to use for them."""
