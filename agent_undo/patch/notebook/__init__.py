"""Jupyter notebooks, by cell."""
