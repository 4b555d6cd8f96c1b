"""Cutting texts into words, as each language's tokenizer does."""
