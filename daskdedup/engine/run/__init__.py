"""Runs a finished graph on the active scheduler, and skips what an earlier run has finished."""
