"""Finding a lexicon's words, stems and phrases among tokens, in NumPy.

Each token first gets a *form*: the lexicon's word that it spells, or else its longest stem. Phrases
are paths of forms in a trie, whose first nodes are the forms themselves.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices, spans
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import LETTER, Hashes, Spelling, Tokens, tokenize

STEM_MARK = "*"
_SHORTEST_STEM, _LONGEST_STEM = 3, 16
_FORM_BITS = 24
_MAX_PATHS = 200  # of one phrase, whose stems may each stand for many forms
_OVERLAP_PASSES = 3  # enough for real text, and a bound on the time for any other
Phrase = tuple[str, ...]


class Matches(NamedTuple):
    starts: Indices  # in tokens, ascending and without overlap
    stops: Indices
    values: Indices


class PhraseTable:
    """Gives each phrase its value, a number from 1 up. `arrays` is all that it needs."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays = arrays

    @classmethod
    def build(
        cls, values: Mapping[Phrase, int], spellings: Callable[[str], Iterable[str]]
    ) -> "PhraseTable":
        """`spellings` gives the other ways to type a word. A phrase as listed beats any other."""
        words = sorted({word for phrase in values for word in phrase})
        form_of = {word: form for form, word in enumerate(words, 1)}
        # The forms that a token may have been given although it also matches this word.
        rivals = {word: [form] for word, form in form_of.items()}
        for word in words:
            for other in spellings(word):
                rivals[word].append(form_of.setdefault(other, form_of[word]))
        for stem in (word for word in words if _is_stem(word)):
            letters = stem.removesuffix(STEM_MARK)
            first, last = (bisect_left(words, letters + end) for end in ("", "\U0010ffff"))
            rivals[stem] += range(first + 1, last + 1)
        rivals = {word: list(dict.fromkeys(forms)) for word, forms in rivals.items()}

        paths = {tuple(map(form_of.__getitem__, phrase)): of for phrase, of in values.items()}
        ambiguous = {word for word, forms in rivals.items() if len(forms) > 1}
        for phrase in sorted(filter(ambiguous.intersection, values), key=_vagueness):
            for path in islice(product(*map(rivals.__getitem__, phrase)), _MAX_PATHS):
                paths.setdefault(path, values[phrase])

        node_values, edges = [0] * (len(words) + 1), dict[int, int]()
        for (node, *rest), value in paths.items():
            for form in rest:
                node = edges.setdefault(node << _FORM_BITS | form, len(node_values))
                if node == len(node_values):
                    node_values.append(0)
            node_values[node] = value
        arrays: dict[str, NDArray[Any]] = {
            "edges": np.array(list(edges), np.uint64),  # in the order of the nodes they lead to
            "values": np.array(node_values, np.int32),
        }
        for kind, is_stem in (("word", False), ("stem", True)):
            chosen = [word for word in form_of if _is_stem(word) == is_stem]
            hashes, kept = _hashes([word[: -1 if is_stem else None] for word in chosen])
            arrays[f"{kind}_keys"] = hashes
            arrays[f"{kind}_forms"] = np.array([form_of[word] for word in chosen], np.int32)[kept]
        return cls(arrays)

    def find(self, tokens: Tokens, spelling: Spelling, among: Indices | None = None) -> Matches:
        """The longest phrases, from left to right, among these tokens or all."""
        places, forms = self._forms(tokens, spelling, among)
        # The next form, if the next token of the same line has one.
        following = np.zeros_like(forms)
        numbers = places + tokens.parts.take(places)
        np.multiply(forms[1:], numbers[1:] - numbers[:-1] == 1, out=following[:-1])

        node_values = self.arrays["values"]
        values, lengths = node_values.take(forms), np.ones_like(places)
        open_at = (self._goes_on.take(forms) & (following > 0)).nonzero()[0]
        nodes, length = forms.take(open_at), 1
        while len(open_at):  # one word further each time
            keys = nodes << _FORM_BITS | following.take(open_at + (length - 1))
            went_on, edges = self._edges.find(keys.view(np.uint64))
            open_at, nodes, length = open_at.take(went_on), edges + self._first_inner, length + 1
            found = node_values.take(nodes)
            ended = found.nonzero()[0]
            whole = open_at.take(ended)
            values[whole], lengths[whole] = found.take(ended), length
            goes_on = self._goes_on.take(nodes).nonzero()[0]
            open_at, nodes = open_at.take(goes_on), nodes.take(goes_on)

        matched = values.nonzero()[0]
        starts = places.take(matched)
        stops = starts + lengths.take(matched)
        kept = _without_overlap(starts, stops)
        return Matches(starts[kept], stops[kept], values.take(matched)[kept].astype(np.intp))

    def _forms(
        self, tokens: Tokens, spelling: Spelling, among: Indices | None
    ) -> tuple[Indices, Indices]:
        """The tokens that have a form, and those forms."""
        hashes = tokens.hashes if among is None else tokens.hashes.take(among)
        places, rows = self._words.find(hashes)
        places = places if among is None else among.take(places)
        forms = self.arrays["word_forms"].take(rows).astype(np.intp)
        if not len(self.arrays["stem_keys"]):
            return places, forms

        by_token = np.zeros(len(tokens.hashes), np.intp)
        by_token[places] = forms
        rest = np.arange(len(by_token)) if among is None else among
        rest = rest[(by_token.take(rest) == 0) & (tokens.kinds.take(rest) == LETTER)]
        letters = np.minimum(spelling.lasts.take(rest) - spelling.befores.take(rest), _LONGEST_STEM)
        shortest = np.minimum(letters + 1, _SHORTEST_STEM)
        tried, lengths = rest.repeat(letters + 1 - shortest), spans(shortest, letters + 1)
        found, rows = self._stems.find(spelling.prefix_hashes(tried, lengths))
        by_token[tried.take(found)] = self.arrays["stem_forms"].take(rows)  # the longest is last
        places = by_token.nonzero()[0]
        return places, by_token.take(places)

    @cached_property
    def _words(self) -> Lookup:
        return Lookup(self.arrays["word_keys"])

    @cached_property
    def _stems(self) -> Lookup:
        return Lookup(self.arrays["stem_keys"])

    @cached_property
    def _edges(self) -> Lookup:
        return Lookup(self.arrays["edges"])

    @cached_property
    def _first_inner(self) -> int:
        return len(self.arrays["values"]) - len(self.arrays["edges"])

    @cached_property
    def _goes_on(self) -> NDArray[np.bool_]:
        parents = self.arrays["edges"].view(np.intp) >> _FORM_BITS
        return np.bincount(parents, minlength=len(self.arrays["values"])) > 0


def split(entries: Sequence[str]) -> list[Phrase]:
    """Each entry's tokens, as a text's would be. A stem keeps its mark."""
    pieces = list({piece for entry in entries for piece in entry.split()})
    tokens, spelling = tokenize(pieces)
    words, split_pieces = spelling.words(), {}
    for piece, (start, stop) in zip(pieces, pairwise(tokens.text_bounds.tolist()), strict=True):
        own = words[start:stop]
        if piece.endswith(STEM_MARK) and len(own) > 1 and own[-2][0].isalpha():
            stem = own[-2][:_LONGEST_STEM]
            own[-2:] = [stem + STEM_MARK * (len(stem) >= _SHORTEST_STEM)]
        split_pieces[piece] = own
    return [
        tuple([word for piece in entry.split() for word in split_pieces[piece]])
        for entry in entries
    ]


def _is_stem(word: str) -> bool:
    return len(word) > 1 and word[-1] == STEM_MARK


def _vagueness(phrase: Phrase) -> tuple[int, int]:
    return sum(map(_is_stem, phrase)), -sum(map(len, phrase))


def _hashes(words: Sequence[str]) -> tuple[Hashes, Indices]:
    """The distinct hashes of the words that are one token, and which words those are."""
    tokens = tokenize(words)[0]
    single = (np.diff(tokens.text_bounds) == 1).nonzero()[0]
    hashes, firsts = np.unique(tokens.hashes[tokens.text_bounds[single]], return_index=True)
    return hashes, single[firsts]


def _without_overlap(starts: Indices, stops: Indices) -> NDArray[np.bool_]:
    """A match gives way to an earlier one, unless that one has given way itself."""
    kept = np.ones(len(starts), bool)
    for _ in range(_OVERLAP_PASSES):
        is_free = starts[1:] >= np.maximum.accumulate(stops[:-1] * kept[:-1])
        if not np.count_nonzero(is_free != kept[1:]):
            break
        kept[1:] = is_free
    return kept
