"""One-class models: whether a sample is what it claims to be."""
