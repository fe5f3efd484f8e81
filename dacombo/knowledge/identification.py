"""Telling a row's language.

`identify` knows every shipped language and some others, by their commonest words and their letters.
A model keeps only a `LanguageTable`, which learns from it the languages that are in its data.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress

import numpy as np

from dacombo.core.arrays import Floats, Indices, Singles, softmax, spans
from dacombo.core.sparse import SparseRows, segment_sums
from dacombo.knowledge import folders
from dacombo.text.documents import by_chunk
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import LETTER, UNSPACED, Hashes, Tokens, tokenize

DEFAULT = "en"  # for texts without a letter
_JUDGED_CHARACTERS, _JUDGED_TOKENS = 200, 60
_ZIPF = 0.09  # a word of rank r is about this share of running text, over r + 2
_BORROWING = 5.0  # any word may be a loan or a name, so it gives at most these log-odds
_STRAY = 1e-5  # the prior of a language of which no other row has been seen
_LETTER_SMOOTHING = 0.02  # the share of letters that a list's words do not show
_FOREIGN_LETTER = 1e-7
_UNSEEN_WORD = 1e-5  # in a table, the frequency of a word that a language's rows do not have


@dataclass(frozen=True)
class LanguageTable:
    """Naive Bayes over words. With one language there is nothing to tell."""

    codes: list[str]
    keys: Hashes
    evidence: Singles  # (keys, languages)
    log_prior: Singles

    @classmethod
    def single(cls, code: str) -> "LanguageTable":
        return cls([code], np.zeros(0, np.uint64), np.zeros((0, 1), np.float32), np.zeros(1, "f4"))

    @classmethod
    def fit(cls, texts: Sequence[str], codes: Sequence[str], known: Indices) -> "LanguageTable":
        """`known` has each text's place in `codes`. Shipped words count as if they were rows."""
        if len(codes) == 1:
            return cls.single(codes[0])
        words = []
        for at, code in enumerate(codes):
            own = [text[:_JUDGED_CHARACTERS] for text in compress(texts, known == at)]
            if code in folders.shipped_languages():
                own += [text for text, _ in folders.starter_rows(code)]
                own += [" ".join(listed) for listed in folders.word_lists(code).values()]
            words.append(np.concatenate(by_chunk(_word_hashes, own, "languages")))
        keys = np.unique(np.concatenate(words))
        counts = np.stack([np.bincount(keys.searchsorted(of), None, len(keys)) for of in words], 1)
        evidence = _capped(np.log(counts / (counts.sum(0) + 1000) + _UNSEEN_WORD))
        log_prior = np.log(np.bincount(known, minlength=len(codes)) + 0.1)
        return cls(list(codes), keys, evidence.astype(np.float32), log_prior.astype(np.float32))

    def __call__(self, tokens: Tokens) -> Indices:
        """Each text's place in `codes`."""
        bounds = tokens.text_bounds
        if len(self.codes) == 1:
            return np.zeros(len(bounds) - 1, np.intp)
        counts = np.minimum(bounds[1:] - bounds[:-1], _JUDGED_TOKENS)
        offsets = np.concatenate([[0], counts.cumsum()])
        judged = spans(bounds[:-1], bounds[:-1] + counts)
        places, rows = self._lookup.find(tokens.hashes.take(judged))
        sums = segment_sums(self.evidence.take(rows, 0), places.searchsorted(offsets))
        found: Indices = (sums + self.log_prior).argmax(1)
        return found

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.keys)


def identify(texts: Sequence[str]) -> list[str]:
    """Each text's language code, or for a language without a word list its script, as "?greek".

    The texts inform each other: one that could be of two languages gets the commoner.
    """
    words, counts = _counted_words(texts)
    if not words:
        return [DEFAULT] * len(texts)
    codes, by_word = _word_likelihoods(words)
    by_text = counts @ _capped(by_word).astype(np.float32)
    sample = by_text[:: len(texts) // 5000 + 1].astype(float)
    # Each row is judged under the prior that the other rows give, so none vouches for itself.
    chances = softmax(sample)
    for _ in range(10):
        others = (chances.sum(0) - chances).clip(0)
        chances = softmax(sample + np.log(others / len(sample) + _STRAY))
    log_prior = np.log((chances.sum(0) - chances.max(0)) / len(sample) + _STRAY)
    return [codes[at] for at in (by_text + log_prior).argmax(1).tolist()]


def _word_places(tokens: Tokens) -> Indices:
    return np.flatnonzero((tokens.kinds == LETTER) | (tokens.kinds == UNSPACED))


def _word_hashes(texts: Sequence[str]) -> Hashes:
    tokens = tokenize(texts)[0]
    return tokens.hashes.take(_word_places(tokens))


def _counted_words(texts: Sequence[str]) -> tuple[list[str], SparseRows]:
    """The distinct words that the texts start with, and (texts, words) of their occurrences."""
    spelt: dict[int, str] = {}

    def read(chunk: Sequence[str]) -> tuple[Hashes, Indices]:
        tokens, spelling = tokenize(chunk)
        at = _word_places(tokens)
        hashes, firsts = np.unique(tokens.hashes.take(at), return_index=True)
        spelt.update(zip(hashes.tolist(), spelling.words(at.take(firsts)), strict=True))
        return tokens.hashes.take(at), np.bincount(tokens.rows.take(at), minlength=len(chunk))

    parts = by_chunk(read, [text[:_JUDGED_CHARACTERS] for text in texts], "languages")
    hashes, lengths = map(np.concatenate, zip(*parts, strict=True))
    keys = np.array(sorted(spelt), np.uint64)
    columns = Lookup(keys).find(hashes)[1] if len(keys) else lengths[:0]
    counts = SparseRows(np.r_[0, lengths.cumsum()], columns, np.ones(len(columns), "f4"), len(keys))
    return [spelt[key] for key in keys.tolist()], counts


def _word_likelihoods(words: Sequence[str]) -> tuple[list[str], Floats]:
    """The candidate languages, and (words, languages) of log-probabilities.

    A word is drawn from a language's list by Zipf's law, or else letter by letter.
    """
    points = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    alphabet, letters = np.unique(points, return_inverse=True)
    codes, by_letter = _letter_probabilities([chr(point) for point in alphabet.tolist()])
    offsets = np.r_[0, np.cumsum([len(word) for word in words])]
    spelling = SparseRows(offsets, letters, np.ones(len(letters), "f4"), len(alphabet))
    likelihoods = (spelling @ np.log(by_letter, dtype=np.float32)).astype(float)
    row_of = {word: row for row, word in enumerate(words)}
    for column, code in enumerate(codes):
        listed = _frequencies().get(code, {})
        likelihoods[:, column] += np.log(1 - sum(listed.values()))
        found = list(listed.keys() & row_of.keys())
        rows, shares = [row_of[word] for word in found], [listed[word] for word in found]
        likelihoods[rows, column] = np.logaddexp(likelihoods[rows, column], np.log(shares))
    likelihoods[[word[0].isdigit() for word in words]] = 0
    return codes, likelihoods


def _letter_probabilities(alphabet: Sequence[str]) -> tuple[list[str], Floats]:
    """The candidate languages, and (letters, languages)."""
    scripts = np.array([_script(letter) for letter in alphabet])
    names = sorted(set(scripts.tolist()) - {"digit"})
    in_script = (scripts[:, None] == names).astype(float)  # (letters, scripts)
    evenly = in_script / in_script.sum(0).clip(30)
    codes, columns, writers = [], [], []
    for code, (letters, own_scripts) in _letter_shares().items():
        if any(shares := [own_scripts.get(name, 0.0) for name in names]):
            listed = np.array([letters.get(letter, 0.0) for letter in alphabet])
            codes.append(code)
            columns.append(listed + _LETTER_SMOOTHING * evenly @ shares)
            writers.append(np.array(shares) > 0.3)
    for at, name in enumerate(names):
        # A language without a list is spelt like the others of its script. A script that only
        # one or two languages use is theirs.
        alike = [column for column, own in zip(columns, writers, strict=False) if own[at]]
        is_used = any(name in own for _, own in _letter_shares().values())
        if len(alike) > 2 or not is_used:
            codes.append(f"?{name}")
            columns.append(np.mean(alike, 0) if alike else evenly[:, at])
    if not codes:
        return [DEFAULT], np.ones((len(alphabet), 1))
    return codes, np.stack(columns, 1) + _FOREIGN_LETTER


def _capped(likelihoods: Floats) -> Floats:
    capped: Floats = (likelihoods - likelihoods.max(1, keepdims=True)).clip(-_BORROWING)
    return capped


@cache
def _script(letter: str) -> str:
    return unicodedata.name(letter, "unnamed").split()[0].split("-")[0].lower()


@cache
def _frequencies() -> dict[str, dict[str, float]]:
    """For each language with a word list, each token's share of running text."""
    lists = {
        code: [word for listed in folders.word_lists(code).values() for word in listed]
        for code in folders.shipped_languages()
    }
    frequencies = {}
    for code, words in (lists | folders.other_word_lists()).items():
        tokens, spelling = tokenize(words)
        shares = _ZIPF / (tokens.rows + 2) / np.diff(tokens.text_bounds)[tokens.rows]
        summed: dict[str, float] = {}
        for word, share in zip(spelling.words(), shares.tolist(), strict=True):
            summed[word] = summed.get(word, 0) + share
        frequencies[code] = summed
    return frequencies


@cache
def _letter_shares() -> dict[str, tuple[dict[str, float], dict[str, float]]]:
    """For each language with a word list, the shares of its letters and of its scripts."""
    found = {}
    for code, listed in _frequencies().items():
        counts = Counter("".join(listed))
        letters = {letter: count / counts.total() for letter, count in counts.items()}
        scripts: dict[str, float] = {}
        for letter, share in letters.items():
            scripts[_script(letter)] = scripts.get(_script(letter), 0) + share
        found[code] = letters, scripts
    return found
