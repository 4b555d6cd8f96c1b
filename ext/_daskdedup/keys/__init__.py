"""Sorting and searching rows of keys."""
