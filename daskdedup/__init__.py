"""Removes duplicates from text corpora, with the decisions of datatrove 0.10.1."""
