"""Derivatives, scatter correction, basis expansions and the filling of holes."""
