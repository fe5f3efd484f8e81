"""Whether a phrase only names the group that it was found in."""

import re
from typing import Any

from dacombo.analysis.cells import WHOLE
from dacombo.text.tokens import UNSPACED, normalise, tokenize

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # \w would cut a word at a vowel sign
_SHORTEST_START = 4  # of a name inside a longer word, as in "SouthwestAir"
_LONGEST_ENDING = 2  # that a name may have beyond a word, as "Kettles" has


class GroupName:
    def __init__(self, group: Any) -> None:
        """A tuple has several names. Each counts word by word, and run together."""
        values = group if isinstance(group, tuple) else (group,)
        names = [normalise(str(value)) for value in values if value not in (WHOLE, None)]
        words = [_WORD.findall(name) for name in names]
        self._words = [word for own in words if own for word in (*own, "".join(own))]
        self._is_unspaced = UNSPACED in tokenize(names)[0].kinds

    def is_in(self, wording: str) -> bool:
        words = _WORD.findall(wording)
        return any(self._are_one(word, name) for word in words for name in self._words)

    def _are_one(self, word: str, name: str) -> bool:
        if self._is_unspaced:
            return word in name or (len(name) > 1 and name in word)
        if min(len(word), len(name)) < _SHORTEST_START:
            return word == name
        is_inflected = name.startswith(word) and len(name) - len(word) <= _LONGEST_ENDING
        return word.startswith(name) or is_inflected
