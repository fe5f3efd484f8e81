"""The terms a model knows, and the documents that they make of texts."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import batches
from dacombo.core.progress import bar
from dacombo.core.sparse import SparseRows
from dacombo.text.terms import MAX_CHUNK_TEXTS, PHRASE, PLACE_MASK, PUNCTUATION_TERM, TermRule
from dacombo.text.tokens import Hashes, tokenize

MAX_TERMS = 1 << 20
_CHUNK_CHARACTERS = 200_000  # keeps a chunk's arrays in the processor's cache
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Documents:
    """Texts as every view receives them."""

    texts: Sequence[str]
    terms: SparseRows  # how often each known term stands in each text
    zones: Tensor  # for each of those entries, its most prominent zone
    words: SparseRows  # the first columns of `terms`: words and punctuation, no phrases
    word_counts: NDArray[np.intp]  # (texts, 2): distinct words known, and in all
    in_training: bool

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class _Tally:
    """A chunk's distinct pairs of term and text, ordered by term."""

    texts: int
    keys: Hashes  # each term once
    text_counts: NDArray[np.int32]  # in how many texts each stands
    places: NDArray[np.uint16]  # for each pair
    repeats: NDArray[np.uint16]  # for each pair


class Vocabulary:
    def __init__(self, keys: Hashes, settings: Settings) -> None:
        self.keys = keys  # sorted: a term's column is its position here
        self.rule = TermRule(settings.ngrams, settings.stems)
        self.mecab = settings.tokenizer == "mecab"
        self.first_punctuation, self.first_phrase = np.searchsorted(
            keys, [PUNCTUATION_TERM, PHRASE]
        ).tolist()
        self._kind_starts = np.array([self.first_punctuation, self.first_phrase], np.int32)

    @classmethod
    def fit(
        cls, texts: Sequence[str], settings: Settings, device: torch.device
    ) -> tuple["Vocabulary", Documents]:
        """Keep the terms found in two texts or more, the most widespread first."""
        empty = cls(np.zeros(0, np.uint64), settings)
        tallies = _in_threads(empty._tally, list(_chunks(texts)), "tokenising")
        keys = np.concatenate([np.repeat(tally.keys, tally.text_counts) for tally in tallies])
        keys.sort()
        if least_frequency(len(texts)) > 1:
            keys = keys[1:][keys[1:] == keys[:-1]]
        starts, frequency = _runs(keys)
        keys = np.sort(keys[starts[np.argsort(-frequency, kind="stable")[:MAX_TERMS]]])
        vocabulary = cls(keys, settings)
        if not vocabulary.first_punctuation:
            raise DacomboError("the texts have no word in common, so there is nothing to learn")
        waiting = dict(enumerate(tallies))  # each is freed once used, so its memory serves again
        del tallies, starts, frequency
        parts = _in_threads(lambda at: vocabulary._look_up(waiting.pop(at)), [*waiting], "counting")
        return vocabulary, _join(texts, parts, device, in_training=True)

    def read(
        self, texts: Sequence[str], device: torch.device, in_training: bool = False
    ) -> Documents:
        parts = _in_threads(
            lambda chunk: self._look_up(self._tally(chunk)), list(_chunks(texts)), "tokenising"
        )
        return _join(texts, parts, device, in_training)

    def feature_names(self, columns: Sequence[int], texts: Sequence[str]) -> list[str]:
        """Write terms out. Only hashes are kept, so this searches texts that have the terms."""
        wanted = self.keys[list(columns)].tolist()
        names: dict[int, str] = {}
        for chunk in _chunks(texts):
            missing = np.array([key for key in wanted if key not in names], np.uint64)
            if not len(missing):
                break
            names |= self.rule.feature_names(*tokenize(chunk, self.mecab), missing)
        return [names[key] for key in wanted]

    def _tally(self, texts: Sequence[str]) -> _Tally:
        occurrences = self.rule.occurrences(tokenize(texts, self.mecab)[0])
        occurrences.sort()
        starts, repeats = _runs(occurrences >> np.uint64(2))
        pairs = occurrences.take(starts)
        keys = pairs & ~PLACE_MASK
        starts, text_counts = _runs(keys)
        return _Tally(
            len(texts),
            keys.take(starts),
            text_counts.astype(np.int32),
            (pairs & PLACE_MASK).astype(np.uint16),
            np.minimum(repeats, 0xFFFF).astype(np.uint16),
        )

    def _look_up(self, tally: _Tally) -> Documents:
        found = np.searchsorted(self.keys, tally.keys)
        known = self.keys.take(found, mode="clip") == tally.keys
        kept = np.flatnonzero(np.repeat(known, tally.text_counts))
        columns = np.repeat(found.astype(np.int32), tally.text_counts).take(kept)
        places, repeats = tally.places.take(kept), tally.repeats.take(kept).astype(np.float32)
        rows = places >> 2
        words, phrases = np.searchsorted(columns, self._kind_starts)
        all_words = tally.text_counts[: np.searchsorted(tally.keys, PUNCTUATION_TERM)].sum()

        def matrix(order: NDArray[np.intp], width: int) -> SparseRows:
            starts = np.searchsorted(rows.take(order), np.arange(tally.texts + 1, dtype=rows.dtype))
            parts = starts.astype(np.int32), columns.take(order), repeats.take(order)
            offsets, ordered_columns, counts = map(torch.from_numpy, parts)
            return SparseRows(offsets, ordered_columns, counts, width)

        order = np.argsort(rows, kind="stable")  # a radix sort, which keeps columns ascending
        word_rows = rows[:words], tally.places[:all_words] >> 2
        return Documents(
            texts=(),
            terms=matrix(order, len(self.keys)),
            zones=torch.from_numpy((places & 3).astype(np.uint8).take(order)),
            words=matrix(np.argsort(rows[:phrases], kind="stable"), self.first_phrase),
            word_counts=np.stack([np.bincount(of, minlength=tally.texts) for of in word_rows], 1),
            in_training=False,
        )


def least_frequency(texts: int) -> int:
    """In how many of the texts a term must stand. With few, no evidence can be spared."""
    return 2 if texts >= 100 else 1


def _runs(ordered: Hashes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run of equal values starts, and its length."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:] - edges[:-1]


def _chunks(texts: Sequence[str]) -> Iterator[list[str]]:
    return batches(texts, _CHUNK_CHARACTERS, MAX_CHUNK_TEXTS)


def _in_threads(work: Callable[[Item], Result], items: list[Item], doing: str) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as pool:  # NumPy releases the GIL
        return list(bar(pool.map(work, items), doing, total=len(items)))


def _join(
    texts: Sequence[str], parts: list[Documents], device: torch.device, in_training: bool
) -> Documents:
    return Documents(
        texts,
        SparseRows.stack([part.terms for part in parts]).to(device),
        torch.cat([part.zones for part in parts]).to(device),
        SparseRows.stack([part.words for part in parts]).to(device),
        np.concatenate([part.word_counts for part in parts]),
        in_training,
    )
