"""Compiles regular expressions into tables that kernels match without the GIL."""
