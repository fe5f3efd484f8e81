"""Texts in several languages -> how positive their words are."""

from collections.abc import Sequence

import numpy as np

from dacombo.core.arrays import Indices, Mask, Singles
from dacombo.knowledge.lexicon import Lexicon
from dacombo.text.tokens import Spelling, Tokens

# The columns: net opinion and net connotation, from -1 to 1, and their strength for each token.
OPINION, CONNOTATION, EMPHASIS = range(3)
_PADDING = 3.0  # made-up neutral evidence, so that one polar word says less than five
# Of the headline and the body. The one holds the verdict, and the other often retells a story.
_WEIGHTS = np.array([4.0, 1.0])


def read_polarity(
    lexicons: Sequence[Lexicon], tokens: Tokens, spelling: Spelling, languages: Indices
) -> tuple[Singles, Mask]:
    """(texts, 3), each by its own language's lexicon; and the tokens that say who someone is."""
    count, about_people = len(languages), np.zeros(len(tokens.hashes), bool)
    present = np.bincount(languages).nonzero()[0].tolist()
    token_languages = languages.take(tokens.rows) if len(present) > 1 else None
    nets, sizes = np.zeros((2, 2, count))
    lengths = tokens.text_bounds[1:] - tokens.text_bounds[:-1]
    for language in present:
        among = None if token_languages is None else (token_languages == language).nonzero()[0]
        reading = lexicons[language].read(tokens, spelling, among)
        weights = _WEIGHTS.take(tokens.parts.take(reading.starts) & 1)
        for column, values in enumerate((reading.opinion * weights, reading.connotation * weights)):
            nets[column] += np.bincount(reading.rows, values, count)
            sizes[column] += np.bincount(reading.rows, abs(values), count)
        about_people[reading.about_people] = True
    if np.count_nonzero(about_people):
        lengths -= np.bincount(tokens.parts[about_people] >> 1, minlength=count)
    columns = np.empty((count, 3), np.float32)
    columns[:, :EMPHASIS] = (nets / (sizes + _PADDING)).T
    columns[:, EMPHASIS] = (sizes[OPINION] + sizes[CONNOTATION] / 2) / (lengths + _PADDING)
    return columns, about_people
