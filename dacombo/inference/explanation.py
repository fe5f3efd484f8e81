"""Which terms and views drove a prediction, by integrated gradients through the head."""

from dataclasses import dataclass

import torch
from torch import Tensor

from dacombo.core.sparse import SparseRows
from dacombo.inference.model import Model

_PATH_POINTS = 64


@dataclass(frozen=True)
class Explanation:
    """Contributions are log-odds for the prediction over the runner-up."""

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


def explain(model: Model, text: str, top: int = 10) -> Explanation:
    embedded = model.embedder.embed([text])
    shares = model.score(embedded)[0]
    first, second = (-shares).argsort(kind="stable")[:2].tolist()
    concatenation, head = model.network.concatenation, model.network.head
    parts = concatenation(embedded.blocks, head.weight)[:, 0]  # (blocks, units)
    direction = _mean_gradient(model, parts.sum(0), first, second)
    terms: list[tuple[str, float]] = []
    if isinstance(bag := embedded.blocks.get("bow"), SparseRows):
        contributions = bag.values * (_term_weights(model)[bag.columns] @ direction)
        strongest = contributions.abs().argsort(descending=True, stable=True)[:top]
        names = model.embedder.vocabulary.feature_names(bag.columns[strongest].tolist(), [text])
        terms = list(zip(names, contributions[strongest].tolist(), strict=True))
    calibration, empty = model.assessment.target_calibration, head(torch.zeros_like(parts[:1]))[0]
    bias = calibration.slope * float(empty[first] - empty[second])
    echoes = model.echoes(embedded)[0]
    return Explanation(
        model.classes[first],
        model.classes[second],
        float(shares[first]),
        float(embedded.coverage[0]),
        bias + calibration.bias[first] - calibration.bias[second],
        calibration.slope * float(echoes[second] - echoes[first]),
        dict(zip(concatenation.widths, (parts @ direction).tolist(), strict=True)),
        terms,
    )


def term_leanings(model: Model) -> Tensor:
    """(terms, classes): how far each term moves each class's score from the mean score."""
    head = model.network.head
    slopes = torch.autograd.functional.jacobian(head, head.bias.new_zeros(1, len(head.bias)))[
        0, :, 0
    ]
    leanings: Tensor = _term_weights(model) @ (slopes - slopes.mean(0)).T
    return leanings * model.assessment.target_calibration.slope


def _term_weights(model: Model) -> Tensor:
    concatenation = model.network.concatenation
    scale = concatenation.scales[list(concatenation.widths).index("bow")]
    return concatenation.split(model.network.head.weight)["bow"] * scale


def _mean_gradient(model: Model, products: Tensor, first: int, second: int) -> Tensor:
    """Along the straight path from an empty text, so that contributions add up to the score."""
    fractions = (torch.arange(_PATH_POINTS, device=products.device) + 0.5) / _PATH_POINTS
    with torch.enable_grad():
        path = (fractions[:, None] * products).requires_grad_()
        scores = model.network.head(path)
        (gradients,) = torch.autograd.grad((scores[:, first] - scores[:, second]).sum(), path)
    return gradients.mean(0) * model.assessment.target_calibration.slope
