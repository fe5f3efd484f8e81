"""Counting and cutting an encoder's tokens, whichever kind of tokeniser it has."""

import re
from functools import cached_property
from typing import Any

_OPENING_SHARE = 3 / 8  # of a long review's token budget; the rest goes to its ending
# Two letters, as English vocabularies hold single ones of many scripts.
_NON_LATIN = re.compile(r"[^\W\x00-\u024f]{2}")


class Tokenizer:
    """One written in Python, which cannot say where in the text a token stands."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend
        self.size = len(backend.get_vocab())

    @cached_property
    def non_latin_tokens(self) -> int:
        pieces = (self.backend.decode([token]) for token in self.backend.get_vocab().values())
        return sum(bool(_NON_LATIN.search(piece)) for piece in pieces)

    def length(self, text: str) -> int:
        """With the special tokens."""
        return len(self.backend.encode(text))

    def shorten(self, text: str, budget: int) -> str:
        """The opening and the ending, in at most so many tokens."""
        short, characters = text, len(text)
        while characters and (tokens := len(self.backend.tokenize(short))) > budget:
            characters = max(0, characters * budget // tokens)
            opening = int(characters * _OPENING_SHARE)
            ending = characters - opening
            short = f"{text[:opening]} {text[len(text) - ending :]}"
        return short


class RustTokenizer(Tokenizer):
    def shorten(self, text: str, budget: int) -> str:
        offsets = self.backend.encode(text, add_special_tokens=False).offsets
        if len(offsets) <= budget:
            return text
        opening = int(budget * _OPENING_SHARE)
        return f"{text[: offsets[opening][0]]} {text[offsets[opening - budget][0] :]}"


def own_tokenizer(models_own: Any) -> Tokenizer:
    backend = getattr(models_own, "backend_tokenizer", models_own)
    if not hasattr(backend, "to_str"):
        return Tokenizer(backend)
    # A private copy, as transformers switches truncation on and off in the model's own.
    copy = type(backend).from_str(backend.to_str())
    copy.no_truncation()
    copy.no_padding()
    return RustTokenizer(copy)
