"""Texts as every view receives them, and their division into chunks for threads."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Indices, Singles
from dacombo.core.progress import bar
from dacombo.core.sparse import SparseRows
from dacombo.text.tokens import Hashes, Tokens

HEADLINE, ENDING, MIDDLE = range(3)
MAX_CHUNK_TEXTS = 8192  # a text's number must fit in the room of a term's key
CHUNK_CHARACTERS = 600_000  # less makes threads wait on each other, and more overflows the cache
_MAX_THREADS = 8
Result = TypeVar("Result")


@dataclass(eq=False, slots=True)
class Documents:
    texts: Sequence[str]  # as they were given
    cleaned: Sequence[str]  # what the terms were taken from; in scoring, only if a view needs it
    languages: Indices  # each text's place among the model's languages
    polarity: Singles  # (texts, 3) from the model's lexicons, or no columns
    terms: SparseRows  # how often each known term stands in each text
    zones: NDArray[np.uint8]  # for each of those entries, its most prominent zone
    words: SparseRows  # the first columns of `terms`: words and punctuation, no phrases
    known_words: Indices  # how many of each text's distinct words are terms
    unknown_words: Indices
    fingerprints: Hashes  # the same for texts that have the same tokens
    tokens: Tokens | None = None  # kept for one chunk only, as they are large
    in_training: bool = False

    def __len__(self) -> int:
        return len(self.texts)

    @staticmethod
    def join(parts: Sequence["Documents"]) -> "Documents":
        return Documents(
            [text for part in parts for text in part.texts],
            [text for part in parts for text in part.cleaned],
            np.concatenate([part.languages for part in parts]),
            np.concatenate([part.polarity for part in parts]),
            SparseRows.stack([part.terms for part in parts]),
            np.concatenate([part.zones for part in parts]),
            SparseRows.stack([part.words for part in parts]),
            np.concatenate([part.known_words for part in parts]),
            np.concatenate([part.unknown_words for part in parts]),
            np.concatenate([part.fingerprints for part in parts]),
        )


def by_chunk(
    work: Callable[[Sequence[str]], Result], texts: Sequence[str], doing: str, alone: bool = False
) -> list[Result]:
    """One result or more, in order. Work that runs `alone` has threads of its own."""
    if len(texts) <= 1:
        return [work(texts)]
    return in_threads(lambda rows: work(texts[rows]), chunk_slices(texts, alone), doing, alone)


def in_threads(
    work: Callable[[slice], Result], chunks: Sequence[slice], doing: str, alone: bool = False
) -> list[Result]:
    if len(chunks) == 1 or alone or _threads() == 1:
        return list(map(work, bar(chunks, doing)))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_threads()) as pool:  # NumPy releases the GIL
        return list(bar(pool.map(work, chunks), doing, total=len(chunks)))


def chunk_slices(texts: Sequence[str], alone: bool = False) -> list[slice]:
    """One or more, which give every thread an even share."""
    if len(texts) <= 1:
        return [slice(None)]
    ends = np.fromiter(map(len, texts), np.intp, len(texts)).cumsum()
    threads = 1 if alone else _threads()
    turns = math.ceil(ends[-1] / (CHUNK_CHARACTERS * (4 if alone else threads)))
    size = max(int(ends[-1]) // max(turns * threads, 1), CHUNK_CHARACTERS // 8)
    chunks, start = [], 0
    while start < len(texts):
        filled = int(ends.searchsorted(ends[start] + size)) + 1
        stop = min(filled, start + MAX_CHUNK_TEXTS)
        chunks.append(slice(start, stop))
        start = stop
    return chunks


def _threads() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(int(wanted) if wanted.isdecimal() else cores or 1, _MAX_THREADS))
