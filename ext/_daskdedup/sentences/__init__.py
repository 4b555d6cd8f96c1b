"""Cutting texts into sentences, and the keys of their windows."""
