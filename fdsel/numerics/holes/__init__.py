"""Curves with holes: onto a grid, and filled."""
