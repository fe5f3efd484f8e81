"""Which words of a language only hold a sentence together, and which only give a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dacombo.knowledge import folders
from dacombo.knowledge.compiling import shipped_lexicon
from dacombo.knowledge.identification import identify
from dacombo.knowledge.lexicon import Lexicon
from dacombo.knowledge.phrases import PhraseTable, split
from dacombo.text.tokens import LETTER, tokenize

_SMALL_NUMBERS = [str(number) for number in range(100)]
_JUDGED_TEXTS, _JUDGED_CHARACTERS = 1000, 500
_LEAST_LANGUAGE_SHARE = 0.1
# Without a list, a function word is short, frequent, and as frequent in one class as in the rest.
_MOST_LETTERS, _LEAST_FREQUENCY, _MOST_IMBALANCE = 5, 0.003, 3.0


@dataclass(frozen=True)
class WordLists:
    codes: list[str]  # of the shipped languages that the lists are from
    known: PhraseTable  # function words, with the values up to `function_words`, and common words
    function_words: int
    lexicons: list[Lexicon]

    @classmethod
    def of(cls, code: str, own: Sequence[str], others: Sequence[str]) -> "WordLists":
        """For one of a model's languages, of which these are the class's texts and the rest."""
        codes = [code] if code in folders.shipped_languages() else _languages([*own, *others])
        function, common = list(_SMALL_NUMBERS), []
        shipped = [code for code in codes if code in folders.shipped_languages()]
        for code in shipped:
            function += folders.word_lists(code)["function words"]
            common += folders.word_lists(code)["common words"]
        if shipped != codes:
            function += _frequent_everywhere(own, others)
            for code in codes:
                function += folders.other_word_lists().get(code, [])

        values = {phrase: at for at, phrase in enumerate(split(function), 1)}
        values = dict.fromkeys(split(common), len(function) + 1) | values
        clitics = prefixes(shipped)
        known = PhraseTable.build(
            {phrase: value for phrase, value in values.items() if phrase},
            lambda word: [clitic + word for clitic in clitics if len(word) > 2],
        )
        lexicons = [shipped_lexicon(code) for code in shipped]
        return cls(shipped, known, len(function), lexicons)


def prefixes(codes: Sequence[str]) -> list[str]:
    """The clitics that may stand before any word, such as Arabic's "the" and "and"."""
    return [prefix for code in codes for prefix in folders.description(code).get("prefixes", [])]


def _languages(texts: Sequence[str]) -> list[str]:
    sample = _sample(texts)
    counts = Counter(identify(sample)).most_common()
    return [code for code, count in counts if count >= _LEAST_LANGUAGE_SHARE * len(sample)]


def _frequent_everywhere(own: Sequence[str], others: Sequence[str]) -> list[str]:
    ours, theirs = _word_counts(own), _word_counts(others)
    our_words, their_words = ours.total() + 1, theirs.total() + 1
    found = []
    for word, count in ours.items():
        frequency = count / our_words
        is_balanced = frequency <= _MOST_IMBALANCE * theirs[word] / their_words
        if len(word) <= _MOST_LETTERS and frequency >= _LEAST_FREQUENCY and is_balanced:
            found.append(word)
    return found


def _word_counts(texts: Sequence[str]) -> Counter[str]:
    tokens, spelling = tokenize(_sample(texts))
    return Counter(spelling.words(np.flatnonzero(tokens.kinds == LETTER)))


def _sample(texts: Sequence[str]) -> list[str]:
    return [text[:_JUDGED_CHARACTERS] for text in texts[:: len(texts) // _JUDGED_TEXTS + 1]]
