"""Raw texts -> the documents that views receive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from dacombo.core.arrays import Mask
from dacombo.knowledge import folders
from dacombo.knowledge.identification import LanguageTable
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.repetition import Boilerplate
from dacombo.text.tokens import Hashes, tokenize
from dacombo.text.typed import clean_all
from dacombo.text.vocabulary import Vocabulary

_ENDINGS = ("", ".", "!", "。", "...")


@dataclass(frozen=True)
class Reader:
    version: ClassVar[int] = 3  # the checkpoint format that first read texts in this way
    vocabulary: Vocabulary
    boilerplate: Boilerplate
    languages: LanguageTable
    non_answers: Hashes  # the sorted fingerprints of texts such as "N/A"

    def read(self, chunk: Sequence[str]) -> Documents:
        """One of `by_chunk`'s chunks."""
        documents = self.vocabulary.read(self.cleaned(chunk))
        documents.texts = chunk
        if len(self.languages.codes) > 1:
            tokens, _ = documents.tokenised or tokenize(documents.cleaned)
            documents.languages = self.languages(tokens)
        return documents

    def read_all(self, texts: Sequence[str], in_training: bool = True) -> Documents:
        """Any number of texts."""
        parts = by_chunk(lambda chunk: Documents.join([self.read(chunk)]), texts, "counting")
        return replace(Documents.join(parts), in_training=in_training)

    def cleaned(self, chunk: Sequence[str]) -> Sequence[str]:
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
