"""Kernels for the search among vectors."""
