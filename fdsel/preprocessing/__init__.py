"""Derivatives, scatter correction and basis expansions."""
