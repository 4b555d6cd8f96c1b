def available_paths() -> list[str]:
    """The names of the paths that this CPU can run, fastest first."""
