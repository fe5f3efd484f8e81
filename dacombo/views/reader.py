"""Raw texts -> the documents that views receive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from dacombo.core.arrays import Indices, Mask, Singles
from dacombo.knowledge import folders
from dacombo.knowledge.identification import LanguageTable
from dacombo.knowledge.lexicon import Lexicon
from dacombo.knowledge.polarity import read_polarity
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.repetition import Boilerplate
from dacombo.text.tokens import Hashes, Tokens, tokenize, without_tokens
from dacombo.text.typed import clean_all
from dacombo.text.vocabulary import Vocabulary

_ENDINGS = ("", ".", "!", "。", "...")


class Prepared(NamedTuple):
    texts: Sequence[str]
    tokens: Tokens
    languages: Indices
    polarity: Singles


@dataclass(frozen=True)
class Reader:
    version: ClassVar[int] = 3  # the checkpoint format that first read texts in this way
    vocabulary: Vocabulary
    boilerplate: Boilerplate
    languages: LanguageTable
    non_answers: Hashes  # the sorted fingerprints of texts such as "N/A"
    lexicons: Sequence[Lexicon] = ()  # for each language, if the classes have to do with sentiment

    def read(self, chunk: Sequence[str], spell: bool = True) -> Documents:
        """One of `by_chunk`'s chunks. Unless it is to `spell` them, `cleaned` stays empty."""
        found = self.prepare(chunk, spell or self.vocabulary.mecab)
        if self.vocabulary.mecab:
            documents = self.vocabulary.read(found.texts)
        else:
            documents = self.vocabulary.read(chunk, found.tokens)
        documents.texts, documents.cleaned = chunk, found.texts
        documents.languages, documents.polarity = found.languages, found.polarity
        return documents

    def read_all(self, texts: Sequence[str], in_training: bool = True) -> Documents:
        """Any number of texts."""
        parts = by_chunk(lambda chunk: Documents.join([self.read(chunk)]), texts, "counting")
        return replace(Documents.join(parts), in_training=in_training)

    def prepare(self, chunk: Sequence[str], spell: bool = True) -> Prepared:
        """All that comes before the vocabulary."""
        typed = clean_all(chunk)
        written = tokens, spelling = tokenize(typed)
        kept = np.ones(len(tokens.hashes), bool)
        if len(self.boilerplate.keys):
            kept = ~self.boilerplate.covers(tokens, spelling)
            tokens, spelling = tokens.keeping(kept), spelling.keeping(kept)
        languages, polarity = self.languages(tokens), np.zeros((len(chunk), 0), np.float32)
        if self.lexicons:
            # Whatever the labels' prejudice, no view gets to see who someone is.
            polarity, about_people = read_polarity(self.lexicons, tokens, spelling, languages)
            if np.count_nonzero(about_people):
                tokens = tokens.keeping(~about_people)
                kept[kept] = ~about_people
        texts = without_tokens(typed, *written, ~kept) if spell else []
        return Prepared(texts, tokens, languages, polarity)

    def cleaned(self, chunk: Sequence[str]) -> Sequence[str]:
        """Without links, markup and boilerplate."""
        return self.boilerplate.strip(clean_all(chunk))

    def is_answer(self, documents: Documents) -> Mask:
        """False for a text that says nothing of its own."""
        places = self._silent.searchsorted(documents.fingerprints)
        found: Mask = self._silent.take(places, mode="clip") != documents.fingerprints
        return found

    @cached_property
    def _silent(self) -> Hashes:
        return np.union1d(self.non_answers, np.zeros(1, np.uint64))


def non_answers(codes: Sequence[str], mecab: bool) -> Hashes:
    """The sorted fingerprints of the non-answers in these languages."""
    shipped = [code for code in codes if code in folders.shipped_languages()]
    texts = [
        text + ending
        for code in shipped or [folders.UNKNOWN]
        for text in folders.lexicon_entries(code, ["non-answers"])["non-answers"]
        for ending in _ENDINGS
    ]
    return np.unique(tokenize([*texts, "-", "--", "---", *_ENDINGS], mecab)[0].fingerprints())
