"""The stages of `methods.core.stages` as Dask tasks. Start reading at `planner`."""
