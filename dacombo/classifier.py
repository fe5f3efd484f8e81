"""The scikit-learn estimator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dacombo import pipeline
from dacombo.config import Settings, describe_settings
from dacombo.core.arrays import Floats
from dacombo.core.devices import choose_device
from dacombo.core.errors import DacomboError
from dacombo.core.files import user_path
from dacombo.core.inputs import as_labels, as_texts, is_missing
from dacombo.core.tensors import Views, plain_modes, to_tensors, torch_defaults
from dacombo.inference import checkpoint
from dacombo.inference.model import Model
from dacombo.inference.module import ComboModule
from dacombo.knowledge.folders import Starter
from dacombo.predictor import Predictor
from dacombo.training.training_set import TrainingSet
from dacombo.views.base import View


class Unlabelled:
    """Target texts that reach `fit` whole.

    Cross-validation slices any fit argument that is as long as `X`. This one has no length.
    """

    def __init__(self, texts: Iterable[Any]) -> None:
        self.texts = as_texts(texts, "target_texts")


class Labelled:
    """Target texts with their true labels, which also reach `fit` whole.

    A row whose label is None, NaN or blank is left out, so a half-finished column will do.
    """

    def __init__(self, texts: Iterable[Any], labels: Iterable[Any]) -> None:
        texts, labels = as_texts(texts, "labelled texts"), as_labels(labels)
        if len(texts) != len(labels):
            raise DacomboError(f"there are {len(texts)} labelled texts but {len(labels)} labels")
        rows = zip(texts, labels, strict=True)
        self.rows = [row for row in rows if not is_missing(row[1]) and str(row[1]).strip()]


class ComboClassifier(ClassifierMixin, BaseEstimator, Settings, Predictor):  # type: ignore[misc]
    """Classifies a target domain's texts, having seen labels for few of them or none.

    Parameters:
    {parameters}

    Attributes after `fit` (those about the target are None if it had no texts):
        classes_: the sorted labels, in the order of `predict_proba`'s columns.
        source_accuracy_: cross-validated on the source.
        estimated_target_accuracy_, estimated_target_accuracy_range_: with a 90% range.
        target_prior_, target_prior_range_: the target's class mix, and (classes, 2) 90% ranges.
        estimates_are_measured_: whether those rest on a fair sample of labelled target rows.
        estimated_target_macro_f1_: the mean of the classes' F1 that is expected there.
        languages_: each language's code, or "unknown", and its number of target rows.
        used_starter_: whether the shipped knowledge agreed with the labels, and was used.
    """

    def fit(
        self,
        X: Iterable[Any],
        y: Iterable[Any],
        target_texts: Iterable[Any] | Unlabelled | None = None,
        sample_weight: Iterable[float] | None = None,
        labelled: Labelled | None = None,
        source_domains: Iterable[Any] | None = None,
        log_dir: str | PathLike[str] | None = None,
    ) -> Self:
        """Learn from the source's texts `X` and labels `y`, and adapt to `target_texts`.

        sample_weight: 2 is worth giving that row twice, and 0 leaving it out.
        labelled: target rows with true labels. They may be among `target_texts` too.
        source_domains: each row's domain, if the source pools several.
        log_dir: a folder for TensorBoard's curves.
        """
        settings, texts = self.validated(), X if isinstance(X, Starter) else as_texts(X)
        if not isinstance(target_texts, Unlabelled):
            target_texts = Unlabelled([] if target_texts is None else target_texts)
        if not isinstance(labelled, Labelled | None):
            raise DacomboError("labelled must be dacombo.Labelled(texts, labels)")
        rows = TrainingSet.of(
            texts,
            as_labels(y),
            target_texts.texts,
            sample_weight=None if sample_weight is None else _as_weights(sample_weight, len(texts)),
            sources=None if source_domains is None else as_labels(source_domains, "source_domains"),
            labelled=labelled.rows if labelled else (),
            seed=settings.random_state,
            starter=settings.starter,
        )
        corpus = pipeline.prepare(rows, settings)
        if log_dir is None:
            return self._adopt(pipeline.train(corpus, settings).model)
        from dacombo.runs.evaluator import train_logged

        return self._adopt(train_logged(corpus, settings, user_path(log_dir)))

    @plain_modes()
    def embed(self, X: Iterable[Any]) -> Views:
        """A dict of each view of the texts, as `module()` takes it. "bow" is sparse CSR."""
        model, device = self._fitted(), choose_device(self.device)
        embedded = model.embedder.embed(as_texts(X), in_training=False)
        views = Views.of(to_tensors(embedded.blocks, device))
        views.languages = torch.from_numpy(embedded.languages).to(device)
        views.coverage = torch.from_numpy(model.coverage(embedded)).float().to(device)
        return views

    @torch_defaults()
    def module(self) -> ComboModule:
        """A copy of the fitted model, made of `dacombo.nn`'s layers and in evaluation mode.

        For new texts, `module(self.embed(texts)).softmax(1)` is `predict_proba(texts)`.
        """
        return ComboModule(self._fitted()).to(choose_device(self.device)).eval()

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


ComboClassifier.__doc__ = (ComboClassifier.__doc__ or "").format(
    parameters="\n    ".join(f"    {name}: {text}." for name, text in describe_settings().items())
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
    folder: str | PathLike[str],
    device: str = "auto",
    encoder: str | None = None,
    head: Callable[..., Any] | None = None,
    views: Sequence[type[View]] = (),
) -> ComboClassifier:
    """Open a saved model or a run's folder. `load_predictor` is quicker, if you will not fit it.

    encoder: where its encoder has moved to.
    head, views: the classes of your own that it was trained with.
    """
    model = checkpoint.load(user_path(folder), device, encoder, head, views)
    return ComboClassifier(**vars(replace(model.settings, device=device)))._adopt(model)
