"""Runs the plans of methods as Dask graphs. It never asks which method it is running.

Each folder imports only from those above it in this list:

    private/   everything that touches Dask's private API
    shuffle/   an external sort: rows stored in sorted blocks, and read back by range
    graph/     collecting tasks, their cache keys, and the tasks that route a shuffle
    scan/      one pass over the corpus, which applies the steps that are already decided
    run/       running a graph on threads or on a cluster, and resuming it
    stages/    the stages from which a method's plan is composed
    output/    the last pass, which writes rows, explanations and indexes
"""
