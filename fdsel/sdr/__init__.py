"""Sufficient dimension reduction."""
