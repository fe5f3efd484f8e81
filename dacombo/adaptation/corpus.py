"""Stage one: a training set -> its rows in every view, with the knowledge that applies to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dacombo.adaptation.knowledge import with_knowledge
from dacombo.adaptation.languages import check_readable, tell_languages
from dacombo.adaptation.topics import without_topics
from dacombo.config import Settings
from dacombo.core.arrays import Indices
from dacombo.core.devices import choose_device
from dacombo.core.tensors import SparseTensor, TensorBlocks, to_tensors
from dacombo.inference.model import Seen
from dacombo.knowledge.compiling import cached_lexicon
from dacombo.knowledge.polarity import OPINION
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.repetition import Boilerplate, judged_rows, originals
from dacombo.text.typed import clean_all
from dacombo.text.vocabulary import NO_KEYS, Vocabulary
from dacombo.training.training_set import TrainingSet
from dacombo.views import chosen_views
from dacombo.views.embedder import Embedded, Embedder, checked, usual_coverage
from dacombo.views.reader import Reader, non_answers

T = TypeVar("T")


@dataclass(frozen=True)
class Corpus:
    """A training set in every saved view. Several heads can share one."""

    rows: TrainingSet
    seen: Seen
    embedder: Embedder
    embedded: Embedded
    blocks: TensorBlocks  # those of `embedded`, on the device
    words: SparseTensor
    originals: Indices  # for each row, the one that it is a near-duplicate of, or itself
    language_rows: dict[str, int]  # of the whole target
    uses_starter: bool

    @property
    def languages(self) -> list[str]:
        return self.embedder.reader.languages.codes


def embed_rows(given: TrainingSet, settings: Settings, pool_texts: int) -> Corpus:
    """Of a larger pool, only so many texts are used."""
    device = choose_device(settings.device)
    is_multilingual = any(view.is_multilingual(settings) for view in chosen_views(settings))
    rows, sampled = given.sample(pool_texts)
    reader, rows = _reader(rows, settings, is_multilingual)
    languages = np.zeros(len(given), np.intp)
    languages[sampled] = rows.languages
    languages[~sampled] = _languages(reader, given.texts[~sampled].tolist())

    if settings.starter and (extended := with_knowledge(rows, reader)):
        rows = extended
    else:
        reader, settings = replace(reader, lexicons=()), replace(settings, starter=False)
    check_readable(rows, reader.languages.codes, is_multilingual)

    texts = rows.texts.tolist()
    cleaned = _joined(lambda chunk: reader.prepare(chunk).texts, texts)
    reader = replace(reader, vocabulary=Vocabulary.fit(cleaned, settings))
    if rows.sides is not None and settings.adapt:
        vocabulary, lexicons = without_topics(rows, cleaned, reader.vocabulary, reader.lexicons)
        reader = replace(reader, vocabulary=vocabulary, lexicons=lexicons)
    documents = reader.read_all(texts)
    views, blocks = {}, {}
    for view in (view for view in chosen_views(settings) if view.is_saved(settings)):
        views[view.name], block = view.fit(documents, settings)
        blocks[view.name] = checked(block, len(rows), view.name)
    in_pool = usual_coverage(reader, documents, rows.in_pool) if rows.in_pool.any() else None
    embedder = Embedder(reader, views, usual_coverage(reader, documents), in_pool)

    members = {"source": given.in_source, "pool": given.in_pool, "labelled": given.is_labelled}
    return Corpus(
        rows,
        {name: np.sort(given.identities[chosen]) for name, chosen in members.items()},
        embedder,
        embedder.complete(documents, blocks),
        to_tensors(blocks, device),
        SparseTensor.of(documents.words, device),
        _originals(rows, documents),
        _language_rows(reader.languages.codes, np.bincount(languages, given.pool_counts)),
        settings.starter,
    )


def _reader(
    rows: TrainingSet, settings: Settings, is_multilingual: bool
) -> tuple[Reader, TrainingSet]:
    """One that has no terms yet, and the rows with their languages."""
    typed = np.array(_joined(clean_all, rows.texts.tolist()), object)
    sources = (rows.domains == name for name in sorted(set(rows.domains[rows.in_source])))
    domains = (rows.in_pool, *sources)
    samples = [np.flatnonzero(of)[judged_rows(typed[of].tolist())] for of in domains]
    found = [Boilerplate.find(typed[sample].tolist()) for sample in samples]
    boilerplate = Boilerplate.union(found)

    table = tell_languages(rows, _joined(boilerplate.strip, typed.tolist()), is_multilingual)
    reader = Reader(
        Vocabulary(NO_KEYS, settings),
        boilerplate,
        table,
        non_answers(table.codes, settings.tokenizer == "mecab"),
        list(map(cached_lexicon, table.codes)) if settings.starter else (),
    )
    for at, (own, sample) in enumerate(zip(found, samples, strict=True)):
        if len(own.keys):
            classes = rows.labels[sample].argmax(1) if at else _votes(reader, rows.texts[sample])
            found[at] = own.unless_decisive(typed[sample].tolist(), classes)
    reader = replace(reader, boilerplate=Boilerplate.union(found))
    return reader, replace(rows, languages=_languages(reader, rows.texts.tolist()))


def _votes(reader: Reader, texts: NDArray[np.object_]) -> Indices:
    """1 for praise and 0 for blame, or -1. Boilerplate is heard only where nothing else speaks."""
    if not reader.lexicons:
        return np.full(len(texts), -1)
    own, whole = (
        of.prepare(texts.tolist(), spell=False).polarity[:, OPINION]
        for of in (reader, replace(reader, boilerplate=Boilerplate(NO_KEYS)))
    )
    opinions = np.where(own, own, whole)
    return np.where(opinions, opinions > 0, -1)


def _languages(reader: Reader, texts: list[str]) -> Indices:
    if len(reader.languages.codes) == 1:
        return np.zeros(len(texts), np.intp)
    plain = replace(reader, lexicons=())
    return np.array(_joined(lambda chunk: plain.prepare(chunk, False).languages, texts), np.intp)


def _language_rows(codes: Sequence[str], counts: Iterable[float]) -> dict[str, int]:
    rows = Counter[str]()
    for code, count in zip(codes, counts, strict=False):
        rows[code] += int(count)
    return dict((+rows).most_common())


def _originals(rows: TrainingSet, documents: Documents) -> Indices:
    """Only the pool's unlabelled rows can be copies."""
    found, pool = np.arange(len(rows)), np.flatnonzero(rows.in_pool)
    _, firsts, same = np.unique(documents.fingerprints[pool], True, True)
    first_alike = firsts[same]
    copied = originals([documents.cleaned[at] for at in pool.tolist()])[first_alike]
    found[pool] = np.where(rows.is_true[pool], pool, pool[first_alike[copied]])
    return found


def _joined(work: Callable[[Sequence[str]], Iterable[T]], texts: list[str]) -> list[T]:
    return [result for chunk in by_chunk(work, texts, "reading") for result in chunk]
