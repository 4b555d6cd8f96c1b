"""Whether a graph that is being built may be meant for a cluster."""

from daskdedup.engine.progress import may_be_distributed


def any_cluster() -> bool:
    """A client need not be the default one to compute a frame, and a scheduler may plan it."""
    if not may_be_distributed():
        return False
    from distributed import Client, Scheduler

    return bool(Scheduler._instances) or any(c.status == "running" for c in Client._instances)
