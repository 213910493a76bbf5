"""The study design: which rows are one sample, one batch, or neighbours in a series."""
