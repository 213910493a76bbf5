"""Penalised additive fits."""
