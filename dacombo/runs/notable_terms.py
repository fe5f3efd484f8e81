"""The terms that a report shows. They are spelt out during the run, while the texts are at hand."""

from typing import Any

import numpy as np

from dacombo.adaptation.corpus import Corpus
from dacombo.core.tensors import SparseTensor
from dacombo.inference.explanation import term_leanings
from dacombo.inference.model import Model

_SHOWN = 20


def notable_terms(model: Model, corpus: Corpus) -> dict[str, Any]:
    """Each class's strongest terms, and the target's commonest words that the source lacks."""
    bag = corpus.blocks["bow"]
    assert isinstance(bag, SparseTensor)
    rows, vocabulary = corpus.rows, model.embedder.vocabulary
    sides = bag.values.new_tensor(np.stack([np.ones(len(rows)), rows.is_true], 1))
    frequency, known = (bag.with_values(bag.values.sign()).T @ sides).cpu().numpy().T
    unknown = (frequency * (known == 0))[: vocabulary.first_punctuation]
    new = [at for at in (-unknown).argsort(kind="stable")[:_SHOWN].tolist() if unknown[at]]
    leanings = term_leanings(model) if "bow" in model.embedder.views else None
    strongest = [] if leanings is None else (-leanings).argsort(0)[:_SHOWN].T.tolist()
    columns = [*new, *(column for group in strongest for column in group)]
    names = dict(
        zip(
            columns,
            vocabulary.feature_names(columns, corpus.embedded.cleaned[::-1]),
            strict=True,
        )
    )

    def describe(column: int) -> dict[str, Any]:
        entry: dict[str, Any] = {"term": names[column], "texts": int(frequency[column])}
        if leanings is not None:
            weight, leaning = leanings[column].max(), leanings[column].argmax()
            entry |= {"class": model.classes[leaning], "weight": float(weight)}
        return entry

    return {
        "strongest": {
            str(label): list(map(describe, group))
            for label, group in zip(model.classes, strongest, strict=False)
        },
        "new_in_target": list(map(describe, new)),
    }
