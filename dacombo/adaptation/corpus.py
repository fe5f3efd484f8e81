"""Stage one: a training set -> its rows in every view, with the knowledge that applies to them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dacombo.adaptation.knowledge import with_knowledge
from dacombo.adaptation.languages import check_readable, languages_of, tell_languages
from dacombo.adaptation.topics import without_topics
from dacombo.config import Settings
from dacombo.core.arrays import Indices
from dacombo.core.devices import choose_device
from dacombo.core.sparse import Block, Blocks
from dacombo.core.tensors import SparseTensor, TensorBlocks, to_tensors
from dacombo.inference.model import Seen
from dacombo.knowledge.lexicon import Lexicon, shipped_lexicon
from dacombo.text.documents import by_chunk
from dacombo.text.repetition import Boilerplate, originals
from dacombo.text.tokens import Hashes, tokenize, without_tokens
from dacombo.text.typed import clean_all
from dacombo.text.vocabulary import Vocabulary
from dacombo.training.training_set import TrainingSet
from dacombo.views import chosen_views
from dacombo.views.base import View
from dacombo.views.embedder import Embedded, Embedder, checked, usual_coverage
from dacombo.views.polarity import WordPolarity
from dacombo.views.reader import Reader, non_answers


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
    rows, sampled = given.sample(pool_texts)
    cleaned = _in_chunks(clean_all, rows.texts.tolist())
    domains = [rows.in_pool, *(rows.domains == name for name in set(rows.domains[rows.in_source]))]
    boilerplate = Boilerplate.find([[cleaned[at] for at in np.flatnonzero(of)] for of in domains])
    cleaned = _in_chunks(boilerplate.strip, cleaned)
    is_multilingual = any(view.is_multilingual(settings) for view in chosen_views(settings))
    table = tell_languages(rows, cleaned, is_multilingual)
    rows = replace(rows, languages=languages_of(table, cleaned))
    others = _in_chunks(
        lambda chunk: boilerplate.strip(clean_all(chunk)), given.texts[~sampled].tolist()
    )
    languages = np.zeros(len(given), np.intp)
    languages[sampled], languages[~sampled] = rows.languages, languages_of(table, others)
    language_rows = Counter[str]()
    for code, count in zip(table.codes, np.bincount(languages, given.pool_counts), strict=False):
        language_rows[code] += int(count)

    polarity, learnable = None, cleaned
    if settings.starter:
        lexicons = list(map(shipped_lexicon, table.codes))
        shipped = WordPolarity.of(lexicons, settings)
        if extended := with_knowledge(rows, table.codes, shipped):
            rows, polarity = extended, shipped
            cleaned = clean_all(rows.texts[rows.in_starter].tolist()) + cleaned
            learnable = _without_people(cleaned, rows.languages, lexicons)
    settings = replace(settings, starter=polarity is not None)
    check_readable(rows, table.codes, is_multilingual)

    vocabulary = Vocabulary.fit(learnable, settings)
    if polarity and rows.sides is not None and settings.adapt:
        vocabulary, lexicons = without_topics(rows, cleaned, vocabulary, lexicons)
        polarity = WordPolarity.of(lexicons, settings)
    reader = Reader(vocabulary, boilerplate, table, non_answers(table.codes, vocabulary.mecab))
    documents = reader.read_all(rows.texts.tolist())
    documents.languages = rows.languages
    views: dict[str, View] = {}
    blocks: Blocks = {}
    block: Block
    for view in (view for view in chosen_views(settings) if view.is_saved(settings)):
        if polarity and view is WordPolarity:
            views[view.name], block = polarity, polarity.embed(documents)
        else:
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
        _originals(rows, cleaned, documents.fingerprints),
        dict((+language_rows).most_common()),
        settings.starter,
    )


def _originals(rows: TrainingSet, cleaned: list[str], fingerprints: Hashes) -> Indices:
    """Only the pool's unlabelled rows can be copies."""
    found, pool = np.arange(len(rows)), np.flatnonzero(rows.in_pool)
    _, firsts, same = np.unique(fingerprints[pool], return_index=True, return_inverse=True)
    copied = originals([cleaned[at] for at in pool])[firsts[same]]
    found[pool] = np.where(rows.is_true[pool], pool, pool[firsts[same][copied]])
    return found


def _in_chunks(work: Callable[[Sequence[str]], Sequence[str]], texts: list[str]) -> list[str]:
    return [text for chunk in by_chunk(work, texts, "cleaning") for text in chunk]


def _without_people(texts: list[str], languages: Indices, lexicons: Sequence[Lexicon]) -> list[str]:
    """A word that never enters the vocabulary can get no weight, whatever the labels' prejudice."""

    def strip(lexicon: Lexicon, chunk: Sequence[str]) -> list[str]:
        tokens, spelling = tokenize(chunk)
        return without_tokens(chunk, tokens, spelling, lexicon.people(tokens, spelling))

    kept = np.array(texts, object)
    for language, lexicon in enumerate(lexicons):
        own = languages == language
        kept[own] = _in_chunks(partial(strip, lexicon), kept[own].tolist())
    return list(kept)
