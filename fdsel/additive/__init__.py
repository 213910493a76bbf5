"""Additive models, and the rule by which a term enters one."""
