"""Cross-validation, figures of merit and the stability of the selection."""
