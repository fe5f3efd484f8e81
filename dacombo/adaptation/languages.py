"""Which language each row is in, and which languages the labels can read."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from dacombo.core.arrays import Mask
from dacombo.core.errors import DacomboError
from dacombo.knowledge.folders import UNKNOWN, shipped_languages
from dacombo.knowledge.identification import LanguageTable, identify
from dacombo.training.training_set import TrainingSet

LEAST_ROWS = 10  # that say anything of a language, or of a class


def tell_languages(
    rows: TrainingSet, cleaned: Sequence[str], is_multilingual: bool
) -> LanguageTable:
    """A table of the shipped languages in these rows, and at most two groups of others.

    Both groups are called `UNKNOWN`: the languages that have labelled rows, and the rest.
    """
    found = np.empty(len(rows), object)
    for side in (rows.in_source, ~rows.in_source):
        found[side] = identify(list(compress(cleaned, side)))
    labelled = Counter(found[rows.is_true])
    least = min(LEAST_ROWS, labelled.total() / 2)

    def group(code: str) -> tuple[str, bool]:
        if code in shipped_languages():
            return code, True
        return UNKNOWN, labelled[code] > 0 and labelled[code] >= least

    groups = list(map(group, found))
    commonest = [name for name, _ in Counter(groups).most_common()]
    # An encoder can carry the English starter to languages that have none.
    needs_english = rows.starter_is_source and is_multilingual and (UNKNOWN, False) in commonest
    if not commonest or (needs_english and ("en", True) not in commonest):
        commonest.append(("en", True))
    known = np.array(list(map(commonest.index, groups)), np.intp)
    return LanguageTable.fit(cleaned, [code for code, _ in commonest], known)


def readable_languages(rows: TrainingSet, count: int, is_multilingual: bool) -> Mask:
    """(languages,): those with enough labelled rows, the starter's included, or an encoder."""
    labelled = np.bincount(rows.languages[rows.is_true], minlength=count)
    enough: Mask = labelled >= max(min(LEAST_ROWS, labelled.sum() / 2), 1)
    return enough | (is_multilingual and labelled.any())


def check_readable(rows: TrainingSet, codes: Sequence[str], is_multilingual: bool) -> None:
    """Refuse a target without labels that is mostly in languages that are not shipped."""
    if rows.in_source.any():
        return
    is_readable = readable_languages(rows, len(codes), is_multilingual)[rows.languages]
    if rows.is_labelled.any() and rows.labels[rows.is_true].any(0).all():
        return
    if not rows.is_true.any() or rows.pool_counts @ is_readable < 0.1 * rows.pool_counts.sum():
        raise DacomboError(
            f"the shipped knowledge ({', '.join(shipped_languages())}) cannot read these texts. "
            "Draw 100 rows with `dacombo suggest FILE --output to_label.csv` (in Python, "
            "dacombo.suggest(texts)), label some of each class, and give them as --labelled; or "
            "give labelled reviews in their language (--source), or a multilingual encoder "
            "(--encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2)"
        )
