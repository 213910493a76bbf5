"""Updating a model with new samples."""
