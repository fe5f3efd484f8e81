"""What a pool talks about, as against what it thinks: brands, topics, and stock words of courtesy.

Self-training would learn them as classes. They stand in many of the pool's rows, far more than in
the labelled ones, and their rows' other words are much like any row's.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from dacombo.adaptation.languages import LEAST_ROWS
from dacombo.core.arrays import Floats, Indices, Mask
from dacombo.knowledge.lexicon import Lexicon
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.repetition import FIXEDNESS, judged_rows
from dacombo.text.tokens import tokenize
from dacombo.text.vocabulary import Vocabulary
from dacombo.training.training_set import TrainingSet

_OVERUSE = 3.0  # times the labelled rows' rate
# The least share of the pool's rows, and the log odds ratio under which it says nothing of them.
# A lexicon's entry gets more benefit of the doubt than a term that nobody vouches for.
_TERM_SHARE, _TERM_ODDS = 0.02, 1.0
_ENTRY_SHARE, _ENTRY_ODDS = 0.08, 0.25


class _Occurrences(NamedTuple):
    """Each distinct pair of a row and something that stands in it."""

    rows: Indices
    items: Indices
    kinds: int  # of item

    def overused(self, in_pool: Mask, lengths: Indices, share: float) -> Mask:
        ours, theirs = (self.sums(side) for side in (in_pool, ~in_pool))
        expected = (theirs + 1) * lengths[in_pool].sum() / max(lengths[~in_pool].sum(), 1)
        is_common: Mask = ours >= max(LEAST_ROWS, share * in_pool.sum())
        is_common &= ours > _OVERUSE * expected
        return is_common

    def log_odds_ratios(self, votes: Floats) -> Floats:
        """Of a positive vote, in the rows that have each item against those that lack it."""
        ratios = np.zeros(self.kinds)
        for sign in (-1, 1):
            voters = votes == sign
            having = self.sums(voters)
            # A few made-up rows at the pool's mix: an item that all rows have proves nothing.
            made_up = 4 * (voters.sum() + 1) / (np.count_nonzero(votes) + 2)
            ratios += sign * np.log((having + made_up) / (voters.sum() - having + made_up))
        return ratios

    def sums(self, by_row: Mask) -> Floats:
        return np.bincount(self.items, by_row[self.rows], self.kinds).astype(float)


def without_topics(
    rows: TrainingSet, cleaned: Sequence[str], vocabulary: Vocabulary, lexicons: Sequence[Lexicon]
) -> tuple[Vocabulary, list[Lexicon]]:
    """Each language's pool is set against its labelled rows. No label is read."""
    is_topic, kept = np.zeros(len(vocabulary.keys), bool), list(lexicons)
    for language, lexicon in enumerate(lexicons):
        own = rows.languages == language
        sides = (list(compress(cleaned, own & side)) for side in (rows.in_pool, ~rows.in_pool))
        pool, others = ([side[at] for at in judged_rows(side)] for side in sides)
        if len(pool) >= LEAST_ROWS and others:
            texts = pool + others
            in_pool = np.arange(len(texts)) < len(pool)
            kept[language], votes = _without_stock_words(lexicon, texts, in_pool)
            is_topic |= _topic_terms(vocabulary, texts, in_pool, votes)
    return vocabulary.ignoring(is_topic), kept


def _without_stock_words(
    lexicon: Lexicon, texts: list[str], in_pool: Mask
) -> tuple[Lexicon, Floats]:
    """The lexicon with no weight on what says nothing here, and each pool text's vote under it."""
    tokens, spelling = tokenize(texts)
    reading, count = lexicon.read(tokens, spelling), len(lexicon.arrays["opinion"])
    pairs, pair_of = np.unique(reading.rows * count + reading.entries, return_inverse=True)
    found = _Occurrences(*np.divmod(pairs, count), count)
    polarity = np.bincount(pair_of, reading.opinion + reading.connotation / 2) * in_pool[found.rows]

    def votes_without(entries: Mask) -> Floats:
        return np.sign(np.bincount(found.rows, polarity * ~entries[found.items], len(texts)))

    is_suspect = found.overused(in_pool, np.array([len(text) for text in texts]), _ENTRY_SHARE)
    leanings = np.sign(np.bincount(found.items, polarity, count))
    votes = votes_without(is_suspect)
    is_stock = is_suspect & (leanings * found.log_odds_ratios(votes) < _ENTRY_ODDS)
    is_stock &= np.count_nonzero(votes) >= LEAST_ROWS  # or there is nothing to judge by
    # Where nearly all rows agree, true praise tells none apart either. But a stock word is often
    # contradicted by its own rows, or else stands in one place, as a greeting does.
    for entry in np.flatnonzero(is_stock):
        own_votes = votes[found.rows[found.items == entry]] * leanings[entry]
        is_contradicted = 3 * np.count_nonzero(own_votes < 0) > np.count_nonzero(own_votes > 0)
        own = (reading.entries == entry) & in_pool[reading.rows]
        places = (
            reading.starts[own] - tokens.text_bounds[reading.rows[own] + end] for end in (0, 1)
        )
        in_one_place = max(np.bincount(abs(of)).max() for of in places) > FIXEDNESS * len(own_votes)
        is_stock[entry] = is_contradicted or in_one_place
    muted = {name: lexicon.arrays[name] * ~is_stock for name in ("opinion", "connotation")}
    return Lexicon({**lexicon.arrays, **muted}), votes_without(is_stock)


def _topic_terms(vocabulary: Vocabulary, texts: list[str], in_pool: Mask, votes: Floats) -> Mask:
    terms = Documents.join(by_chunk(vocabulary.read, texts, "topics")).terms
    found = _Occurrences(terms.by_row(np.arange(len(terms))), terms.columns, terms.width)  # type: ignore[arg-type]
    is_suspect = found.overused(in_pool, terms.lengths, _TERM_SHARE)
    return is_suspect & (abs(found.log_odds_ratios(votes)) < _TERM_ODDS)
