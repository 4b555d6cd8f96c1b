"""Measurements of speed, memory and accuracy. README.md says how to run them."""
