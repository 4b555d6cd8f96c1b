"""Reads the weights of a linear-chain CRF that CRFsuite has saved. Thai and Vietnamese use one."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<4s4x4s8x5I")
_FEATURES_HEADER = struct.Struct("<8xI")
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = 0, 1


class Model:
    """A CRF with two labels. An attribute is a string that names a feature of a token.

    `transitions` has a row for each of `labels`, and a column for the label that follows it.
    """

    def __init__(self, data: bytes) -> None:
        """Raises ValueError unless `data` is a model with two labels, as the kernels need."""
        try:
            *kind, labels, attributes, features_at, labels_at, names_at = _HEADER.unpack_from(data)
            if (*kind, labels) != (b"lCRF", b"FOMC", 2):
                raise ValueError("it is no model of CRFsuite with two labels")
            [count] = _FEATURES_HEADER.unpack_from(data, features_at)
            features = np.frombuffer(data, _FEATURE, count, features_at + _FEATURES_HEADER.size)
            self.labels = _strings(data, labels_at, labels)
            self._rows = {name: i for i, name in enumerate(_strings(data, names_at, attributes))}
            self.transitions = np.zeros((labels, labels))
            # The last row is for unknown attributes.
            self._weights = np.zeros((attributes + 1, labels))
            for table, wanted in ((self.transitions, _TRANSITION), (self._weights, _STATE)):
                chosen = features[features["kind"] == wanted]
                table[chosen["source"], chosen["label"]] = chosen["weight"]
        except (struct.error, IndexError) as error:
            raise ValueError("it is damaged") from error

    def endings(self, starts: Iterable[str]) -> set[str]:
        """The rest of each attribute that begins with one of the prefixes `starts`."""
        return {
            x.removeprefix(start) for start in starts for x in self._rows if x.startswith(start)
        }

    def table(self, starts: Sequence[str], endings: Sequence[str]) -> NDArray[np.float64]:
        """The weights of the attributes `start + ending`, with the axes (ending, start, label).

        A first row of zeros is added for unknown endings.
        """
        found = self.weights(start + ending for ending in endings for start in starts)
        return np.insert(found.reshape(len(endings), len(starts), 2), 0, 0.0, axis=0)

    def weights(self, attributes: Iterable[str]) -> NDArray[np.float64]:
        """The weights with a row for each attribute, and a column for each label.

        As in CRFsuite, an attribute's name ends at a NUL character.
        """
        return self._weights[[self._rows.get(name.partition("\0")[0], -1) for name in attributes]]


def _strings(data: bytes, start: int, count: int) -> list[str]:
    """The strings in one of CRFsuite's dictionaries (CQDB), in the order of their numbers.

    Each string is stored after 8 bytes with its number and its size.
    """
    [links_at] = struct.unpack_from("<20xI", data, start)
    places = (start + link + 8 for link in struct.unpack_from(f"<{count}I", data, start + links_at))
    return [data[at : data.index(0, at)].decode() for at in places]
