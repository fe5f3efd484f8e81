"""The terms that a report shows. They are spelt out during the run, while the texts are at hand."""

from typing import Any

from dacombo.core.sparse import SparseRows
from dacombo.inference.explanation import term_leanings
from dacombo.inference.model import Model
from dacombo.pipeline import Corpus

_SHOWN = 20


def notable_terms(model: Model, corpus: Corpus) -> dict[str, Any]:
    """Each class's strongest terms, and the target's commonest words that the source lacks."""
    bag = corpus.blocks["bow"]
    assert isinstance(bag, SparseRows)
    source = bag.values.new_tensor(corpus.rows.in_source[:, None])
    frequency, in_source = bag.document_frequency(), (bag.T @ source)[:, 0]
    vocabulary = model.embedder.vocabulary
    counts, order = (frequency * (in_source == 0))[: vocabulary.first_punctuation].sort(
        descending=True, stable=True
    )
    new = order[counts > 0][:_SHOWN].tolist()
    leanings = term_leanings(model) if "bow" in model.embedder.views else None
    strongest = (
        []
        if leanings is None
        else leanings.topk(min(_SHOWN, len(leanings)), dim=0).indices.T.tolist()
    )
    columns = [*new, *(column for group in strongest for column in group)]
    names = dict(
        zip(
            columns,
            vocabulary.feature_names(columns, corpus.rows.texts[::-1].tolist()),
            strict=True,
        )
    )

    def describe(column: int) -> dict[str, Any]:
        entry: dict[str, Any] = {"term": names[column], "texts": int(frequency[column])}
        if leanings is not None:
            weight, leaning = leanings[column].max(0)
            entry |= {"class": model.classes[leaning], "weight": float(weight)}
        return entry

    return {
        "strongest": {
            str(label): list(map(describe, group))
            for label, group in zip(model.classes, strongest, strict=False)
        },
        "new_in_target": list(map(describe, new)),
    }
