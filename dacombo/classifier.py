"""The scikit-learn estimator."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from dacombo import pipeline
from dacombo.config import Settings, describe_settings
from dacombo.core.arrays import Floats
from dacombo.core.errors import DacomboError
from dacombo.core.files import user_path
from dacombo.core.inputs import as_labels, as_texts
from dacombo.core.sparse import SparseRows
from dacombo.inference import checkpoint
from dacombo.inference.explanation import Explanation, explain
from dacombo.inference.model import Model
from dacombo.training.training_set import TrainingSet


class Unlabelled:
    """Target texts that reach `fit` whole.

    Cross-validation slices any fit argument that is as long as `X`. This one has no length.
    """

    def __init__(self, texts: Iterable[Any]) -> None:
        self.texts = as_texts(texts, "target_texts")


class ComboClassifier(ClassifierMixin, BaseEstimator, Settings):  # type: ignore[misc]
    """Classifies a target domain's texts, having seen labels for a source domain only.

        Parameters:
    {parameters}

        Attributes after `fit` (the last three are None if there were no target texts):
            classes_: the sorted labels, in the order of `predict_proba`'s columns.
            source_accuracy_: cross-validated on the source.
            estimated_target_accuracy_: from the unlabelled texts alone.
            estimated_target_accuracy_range_: its 90% range.
            target_prior_: the target's class mix, in the order of `classes_`.
    """

    def fit(
        self,
        X: Iterable[Any],
        y: Iterable[Any],
        target_texts: Iterable[Any] | Unlabelled | None = None,
        sample_weight: Iterable[float] | None = None,
    ) -> Self:
        """Learn from the source's texts `X` and labels `y`, and adapt to `target_texts`.

        A `sample_weight` of 2 is worth giving that row twice, and one of 0 leaving it out.
        """
        settings = self.validated()
        if not isinstance(target_texts, Unlabelled):
            target_texts = Unlabelled([] if target_texts is None else target_texts)
        texts = as_texts(X)
        weights = None if sample_weight is None else _as_weights(sample_weight, len(texts))
        rows = TrainingSet.of(
            texts, as_labels(y), target_texts.texts, weights, settings.random_state
        )
        return self._adopt(pipeline.train(pipeline.prepare(rows, settings), settings).model)

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """(texts, classes), calibrated for the target."""
        return self._fitted().probabilities(as_texts(X))

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def embed(self, X: Iterable[Any]) -> dict[str, Tensor]:
        """Each view of the texts, for a head of your own. "bow" is a sparse CSR tensor."""
        blocks = self._fitted().embedder.embed(as_texts(X)).blocks
        return {
            name: block.csr() if isinstance(block, SparseRows) else block
            for name, block in blocks.items()
        }

    def explain(self, text: str, top: int = 10) -> Explanation:
        return explain(self._fitted(), as_texts([text])[0], top)

    def save(self, folder: str | PathLike[str]) -> None:
        checkpoint.save(self._fitted(), user_path(folder))

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.classes)
        self.source_accuracy_ = model.assessment.source_accuracy
        estimates = model.assessment.estimates
        self.estimated_target_accuracy_ = estimates and estimates.accuracy
        self.estimated_target_accuracy_range_ = estimates and tuple(estimates.accuracy_range)
        self.target_prior_ = estimates and np.array(estimates.class_mix)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


ComboClassifier.__doc__ = (ComboClassifier.__doc__ or "").format(
    parameters="\n".join(f"        {name}: {text}." for name, text in describe_settings().items())
)


def _as_weights(values: Iterable[float], count: int) -> Floats:
    try:
        weights = np.fromiter(values, np.float64)
    except (TypeError, ValueError) as error:
        raise DacomboError(f"sample_weight must be a sequence of numbers: {error}") from error
    if len(weights) != count or not (np.isfinite(weights) & (weights >= 0)).all():
        raise DacomboError(f"sample_weight needs a number of 0 or more for each of {count} texts")
    return weights


def load(
    folder: str | PathLike[str], device: str = "auto", encoder: str | None = None
) -> ComboClassifier:
    """Open a saved model or a run's folder. `encoder` is where its encoder has moved to."""
    model = checkpoint.load(user_path(folder), device, encoder)
    return ComboClassifier(**asdict(replace(model.settings, device=device)))._adopt(model)
