"""Normalises text, and cuts it into words and sentences."""
