"""Designing an instrument that measures a few bands."""
