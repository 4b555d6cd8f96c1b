"""Removes from a work folder the blocks of each shuffle that no later task will read."""

from collections import defaultdict
from collections.abc import Collection

from dask.typing import Key

from daskdedup.engine.graph.cache import FREED, RESULTS, CachedTask, Holds, discard
from daskdedup.engine.progress import layer_of
from daskdedup.engine.scan.batches import scan_in
from daskdedup.engine.shuffle.folder import BLOCKS, FolderStore


class Freeing:
    """Knows which layers of a graph have pages in a folder, and which layers read them.

    The verdicts always stay. They are small, and with them a later run only has to write.
    """

    def __init__(self, tasks: dict[Key, CachedTask], store: FolderStore) -> None:
        self._store = store
        self._holds: dict[str, Holds] = {}  # in the order of the graph
        self._inputs: dict[str, set[str]] = defaultdict(set)
        self._verdicts: set[str] = set()
        for key, cached in tasks.items():
            self._holds[layer := layer_of(key)] = cached.holds
            self._inputs[layer].update(map(layer_of, cached.task.dependencies))
            if scan := scan_in(cached.task):
                self._verdicts.update(map(layer_of, scan.dependencies))

    def free(self, stored: Collection[str], pending: Collection[str]) -> set[str]:
        """Remove those of the `stored` layers that the `pending` ones do not need, and list them.

        All their results go before any of their blocks, so that no result ever lacks its blocks.
        """
        needed = self._verdicts.union(pending, *(self._inputs[layer] for layer in pending))
        for layer in reversed(self._holds):
            if layer in needed and self._holds[layer] is Holds.EARLIER_PAGES:
                needed |= self._inputs[layer]
        with_pages = (layer for layer, holds in self._holds.items() if holds is not Holds.NO_PAGES)
        unused = [layer for layer in with_pages if layer in stored and layer not in needed]
        for folder in RESULTS, BLOCKS:
            for layer in reversed(unused):
                discard(self._store.location / folder / layer)
        for layer in unused:
            self._store.write(self._store.location / RESULTS / layer / FREED, b"")
        return set(unused)
