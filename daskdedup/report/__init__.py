"""The HTML report: one page, from a summary and the examples that the methods picked."""
