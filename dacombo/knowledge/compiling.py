"""A language's files -> its `Lexicon`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import unidata_version

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dacombo.config import cache_folder
from dacombo.core.errors import DacomboError
from dacombo.core.files import atomic_file
from dacombo.knowledge import folders
from dacombo.knowledge.lexicon import HAS_NEGATOR, NEGATOR, ROLES, Lexicon
from dacombo.knowledge.phrases import STEM_MARK, Phrase, PhraseTable, split
from dacombo.text import tokens

_OPINION = {
    "very negative": -3.0,
    "negative": -2.0,
    "mildly negative": -1.0,
    "mildly positive": 1.0,
    "positive": 2.0,
    "very positive": 3.0,
}
_CONNOTATION = {"bad connotation": -1.5, "good connotation": 1.5}
SECTIONS = (*_OPINION, *_CONNOTATION, *ROLES, "no opinion")
_HASHTAG_WORDS = 3  # the most that a phrase may have to be known run together, as in #neveragain


@cache
def shipped_lexicon(code: str) -> Lexicon:
    """For `UNKNOWN`, the emoji, emoticons and ratings that all languages share."""
    return Lexicon(_compiled(code))


@cache
def cached_lexicon(code: str) -> Lexicon:
    """The same, through the cache folder, as compiling one takes up to half a second."""
    kept = cache_folder() / "lexicons" / f"{code}-{_digest(code)}.safetensors"
    with suppress(OSError, safetensors.SafetensorError):
        return Lexicon(safetensors.numpy.load(kept.read_bytes()))
    lexicon = shipped_lexicon(code)
    with suppress(OSError, DacomboError), atomic_file(kept) as draft:
        draft.write_bytes(safetensors.numpy.save(dict(lexicon.arrays)))
    return lexicon


def _digest(code: str) -> str:
    """Of the data, and of the code that reads it."""
    data = [folders.FOLDER / "symbols.txt", *sorted((folders.FOLDER / code).glob("*"))]
    modules = [Path(tokens.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    contents = [unidata_version.encode(), *(path.read_bytes() for path in data + modules)]
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def _compiled(code: str) -> dict[str, NDArray[Any]]:
    described = folders.description(code) if code != folders.UNKNOWN else {}
    opinion: dict[Phrase, float] = {}
    connotation: dict[Phrase, float] = {}
    roles: dict[Phrase, int] = defaultdict(int)
    for section, entries in folders.lexicon_entries(code, SECTIONS).items():
        joined = [entry.replace("'", "") for entry in entries if "'" in entry]
        for phrase in split(entries + joined):
            roles[phrase] |= 1 << ROLES.index(section) if section in ROLES else 0
            if section in _OPINION:
                opinion.setdefault(phrase, _OPINION[section])
            elif section in _CONNOTATION:
                connotation.setdefault(phrase, _CONNOTATION[section])
    for phrase in opinion:
        if len(phrase) > 1 and roles.get(phrase[:1], 0) & NEGATOR:
            roles[phrase] |= HAS_NEGATOR
    for word, score in folders.word_scores(code).items():
        if (word,) not in roles:
            roles[word,], connotation[word,] = 0, score

    numbers = {phrase: number for number, phrase in enumerate(filter(None, roles), 1)}
    hashtags = {
        ("#", "".join(phrase)): numbers[phrase]
        for phrase in opinion
        if 1 < len(phrase) <= _HASHTAG_WORDS and _can_be_run_together(phrase)
    }
    respellings = [
        str.maketrans(
            {
                tokens.normalise(letter): typed
                for letter, typed in table.items()
                if len(tokens.normalise(letter)) == 1
            }
        )
        for table in described.get("respellings", [])
    ]
    prefixes = ["", *described.get("prefixes", [])]

    def spellings(word: str) -> Iterator[str]:
        for typed in dict.fromkeys([word, *map(word.translate, respellings)]):
            yield from (prefix + typed for prefix in prefixes if typed != word or prefix)

    arrays: dict[str, NDArray[Any]] = {
        "roles": np.array([0, *map(roles.get, numbers)], np.uint8),
        "opinion": np.array([0, *(opinion.get(of, 0) for of in numbers)], np.float32),
        "connotation": np.array([0, *(connotation.get(of, 0) for of in numbers)], np.float32),
        "reaches": np.array([described.get(f"reach_{side}", 0) for side in ("before", "after")]),
    }
    return arrays | dict(PhraseTable.build(hashtags | numbers, spellings).arrays)


def _can_be_run_together(phrase: Phrase) -> bool:
    letters = "".join(phrase)
    return letters.isalpha() and STEM_MARK not in letters and len(letters) > 2 * len(phrase)
