"""Which terms and views drove a prediction, by integrated gradients through the head."""

import re
from dataclasses import dataclass
from html import escape
from itertools import pairwise

import numpy as np

from dacombo.core.arrays import Floats
from dacombo.core.sparse import SparseRows
from dacombo.inference.model import Model
from dacombo.text.tokens import normalise

_PATH_POINTS = 64


@dataclass(frozen=True)
class Explanation:
    """Contributions are log-odds for the prediction over the runner-up."""

    text: str
    prediction: object
    runner_up: object
    confidence: float
    coverage: float  # below 1, the confidence was lowered as few of the words are known
    bias: float  # the log-odds of an empty text
    echo: float  # for a text of the pool, what takes the model's own guess at it back out
    views: dict[str, float]
    terms: list[tuple[str, float]]  # the bag of words' part, strongest first; `*` marks a stem

    @property
    def view_shares(self) -> dict[str, float]:
        total = sum(map(abs, self.views.values()))
        return {name: abs(part) / total if total else 0.0 for name, part in self.views.items()}

    def _repr_html_(self) -> str:
        """For a notebook: the text, with its terms shaded by their part."""
        folded = [normalise(character) for character in self.text]
        origins = np.arange(len(folded)).repeat([len(piece) for piece in folded])
        shades = np.zeros(len(self.text))
        for term, part in self.terms:
            pattern = r"\s+".join(map(re.escape, (term.removesuffix("*") or term).split()))
            # An unspaced script has no boundaries to respect.
            for found in re.finditer(
                rf"(?<![a-z0-9]){pattern}(?![a-z0-9])|(?!\w){pattern}", "".join(folded)
            ):
                shades[origins[found.start()] : origins[found.end() - 1] + 1] += part
        edges = np.flatnonzero(np.diff(shades, prepend=np.nan, append=np.nan)).tolist()
        strongest = max(abs(shades).max(initial=0), 1e-9)
        pieces = []
        for start, end in pairwise(edges):
            piece, shade = escape(self.text[start:end]), shades[start]
            hue = "42 111 176" if shade > 0 else "214 96 30"
            colour = f"rgb({hue} / {0.1 + 0.5 * abs(shade) / strongest:.2f})"
            style = f'style="background: {colour}; color: inherit" title="{shade:+.2f}"'
            pieces.append(f"<mark {style}>{piece}</mark>" if shade else piece)
        first, second = (escape(str(label)) for label in (self.prediction, self.runner_up))
        # Notebooks would else typeset whatever stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{first}</b>, with confidence '
            f"{self.confidence:.2f}. Blue terms speak for it, and orange ones for {second}.</p>"
            f'<p style="white-space: pre-wrap">{"".join(pieces)}</p></div>'
        )


def explain(model: Model, text: str, top: int = 10) -> Explanation:
    (embedded,) = model.embedder.by_chunk(lambda chunk: chunk, [text])
    scored = model.score_embedded(embedded)
    probabilities = model.calibrate(scored)[0]
    first, second = (-probabilities).argsort(kind="stable")[:2].tolist()
    network, calibration = model.network, model.calibrations[embedded.languages[0]]
    parts = np.concatenate(network.products(embedded.blocks))  # (blocks, units)
    # Along the straight path from an empty text, so that contributions add up to the log-odds.
    path = ((np.arange(_PATH_POINTS) + 0.5) / _PATH_POINTS)[:, None] * parts.sum(0)
    slopes = calibration.scaled(network.head.mean_slopes(path))
    direction = slopes[:, first] - slopes[:, second]
    terms: list[tuple[str, float]] = []
    if isinstance(bag := embedded.blocks.get("bow"), SparseRows):
        contributions = bag.values * (network.weights["bow"][bag.columns] @ direction)
        strongest = (-abs(contributions)).argsort(kind="stable")[:top]
        names = model.embedder.vocabulary.feature_names(
            bag.columns[strongest].tolist(), model.embedder.reader.read([text]).cleaned
        )
        terms = list(zip(names, contributions[strongest].tolist(), strict=True))
    empty = calibration.apply(network.head(np.zeros_like(parts[:1])))[0]
    echoes = calibration.scaled(model.self_influence(embedded) + np.zeros((1, len(empty))))[0]
    return Explanation(
        text,
        model.classes[first],
        model.classes[second],
        float(probabilities[first]),
        float(scored.coverage[0]),
        float(empty[first] - empty[second]),
        float(echoes[second] - echoes[first]),
        dict(zip(network.widths, (parts @ direction).tolist(), strict=True)),
        terms,
    )


def term_leanings(model: Model) -> Floats:
    """(terms, classes): how far each term moves each class's logit from the mean logit."""
    weights = model.network.weights["bow"]
    empty = np.zeros((1, weights.shape[1]))
    slopes = model.calibrations[0].scaled(model.network.head.mean_slopes(empty))
    leanings: Floats = weights @ (slopes - slopes.mean(1, keepdims=True))
    return leanings
