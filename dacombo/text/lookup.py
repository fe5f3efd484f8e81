"""Finding many hashes among sorted keys."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices
from dacombo.text.tokens import Hashes

_SLOTS_PER_KEY = 8
_FEW = 4000  # so many binary searches take less time than building the table
_SHIFT = np.uint64(30)  # the bits above are well mixed, in a token's hash and in a term's key
_SHARED = -1


class Lookup:
    def __init__(self, keys: Hashes) -> None:
        self.keys = keys

    def find(self, hashes: Hashes) -> tuple[Indices, Indices]:
        """Which of the hashes are keys, and their places among the keys."""
        if len(hashes) < _FEW:
            places = self.keys.searchsorted(hashes)
        else:
            places = self._table.take(_slots(hashes, len(self._table))).astype(np.intp)
            shared = (places == _SHARED).nonzero()[0]
            places[shared] = self.keys.searchsorted(hashes.take(shared))
        found = (self.keys.take(places, mode="clip") == hashes).nonzero()[0]
        return found, places.take(found)

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        """For each slot, the place of the one key that falls in it."""
        table = np.zeros(1 << (_SLOTS_PER_KEY * len(self.keys)).bit_length(), np.int32)
        slots, places = _slots(self.keys, len(table)), np.arange(len(self.keys))
        table[slots] = places
        table[slots[table[slots] != places]] = _SHARED
        return table


def _slots(hashes: Hashes, size: int) -> Indices:
    slots: Indices = (hashes >> _SHIFT).view(np.intp)
    slots &= size - 1
    return slots
