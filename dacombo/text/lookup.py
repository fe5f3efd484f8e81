"""Finding many hashes among keys, much faster than by binary search."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices
from dacombo.text.tokens import BASE, Hashes, scramble

_SLOTS_PER_KEY = 16  # so that few keys share a slot
_MAX_SLOTS = 500_000  # but a larger table misses the processor's cache
_SHARED = -1
Level = tuple[NDArray[np.int32], Hashes, Hashes]  # a table, its multiplier and its shift


class Lookup:
    """A hash table without probing: the keys that share a slot go to a further, smaller table."""

    def __init__(self, keys: Hashes) -> None:
        self.keys = keys  # distinct

    def find(self, hashes: Hashes) -> tuple[Indices, Indices]:
        """Which of the hashes are keys, and their places among the keys."""
        if not len(self.keys):
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        places = self._places(hashes, 0).astype(np.intp)
        found = (self.keys.take(places) == hashes).nonzero()[0]
        return found, places.take(found)

    def _places(self, hashes: Hashes, depth: int) -> NDArray[np.int32]:
        table, multiplier, shift = self._levels[depth]
        places = table.take((hashes * multiplier >> shift).view(np.intp))
        if len(shared := (places == _SHARED).nonzero()[0]):
            places[shared] = self._places(hashes.take(shared), depth + 1)
        return places

    @cached_property
    def _levels(self) -> list[Level]:
        levels, places = [], np.arange(len(self.keys), dtype=np.int32)
        multiplier = np.array([BASE])
        while len(places):
            bits = min(_SLOTS_PER_KEY * len(places), max(_MAX_SLOTS, 2 * len(places))).bit_length()
            table, shift = np.zeros(1 << bits, np.int32), np.array(64 - bits, np.uint64)
            slots = (self.keys.take(places) * multiplier >> shift).view(np.intp)
            table[slots] = places
            table[slots[table.take(slots) != places]] = _SHARED
            levels.append((table, multiplier.reshape(()).copy(), shift))
            places, multiplier = places[table.take(slots) == _SHARED], scramble(multiplier) | 1
        return levels
