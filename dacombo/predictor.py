"""A fitted model's public methods. They need neither torch nor scikit-learn."""

import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import Floats
from dacombo.core.files import user_path
from dacombo.core.inputs import as_texts
from dacombo.inference import checkpoint
from dacombo.inference.explanation import Explanation, explain
from dacombo.inference.model import Model
from dacombo.inference.suggestions import choose_rows
from dacombo.views.base import View

if TYPE_CHECKING:
    from dacombo.analysis.findings import Findings
    from dacombo.analysis.shares import Share
    from dacombo.analysis.topics import Topic, TopicRequest


class Predictor:
    """A saved model, from `load_predictor`, with the attributes of a fitted `ComboClassifier`."""

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """(texts, classes), calibrated for the target."""
        return self._fitted().probabilities(as_texts(X))

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        """Each text's likeliest class."""
        likeliest = self.predict_proba(X).argmax(1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def explain(self, text: str, top: int = 10) -> Explanation:
        """The views and the `top` terms behind one prediction. A notebook shows it highlighted."""
        return explain(self._fitted(), as_texts([text])[0], top)

    def suggest(self, pool: Iterable[Any], n: int = 100) -> list[int]:
        """The indices of `n` texts to label: a fair sample, without repeats or labelled ones."""
        return choose_rows(self._fitted(), as_texts(pool), n)

    def shares(
        self,
        texts: Iterable[Any],
        by: Iterable[Hashable] | None = None,
        period: Iterable[Any] | None = None,
    ) -> "list[Share]":
        """Each class's share with a 90% range, overall or by group. Non-answers are left out.

        `period` has a sortable value for each text, and adds the change since the period before.
        """
        return list(self._findings(texts, by, period).shares())

    def topics(
        self,
        texts: Iterable[Any],
        by: Iterable[Hashable] | None = None,
        period: Iterable[Any] | None = None,
        label: Any = "negative",
        top: int = 10,
    ) -> "list[Topic]":
        """The `top` phrases of the texts of one class, in each group and period, and which rose."""
        from dacombo.analysis.topics import TopicRequest

        wanted = TopicRequest.checked(self._fitted(), label, top)
        return self._findings(texts, by, period, wanted).topics()

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a checkpoint. It replaces an earlier one there, and nothing else."""
        checkpoint.save(self._fitted(), user_path(folder))

    def _findings(
        self,
        texts: Iterable[Any],
        by: Iterable[Hashable] | None,
        period: Iterable[Any] | None,
        wanted: "TopicRequest | None" = None,
    ) -> "Findings":
        from dacombo.analysis.findings import Findings  # late, so that a service starts quickly
        from dacombo.analysis.sources import Lists

        found = Findings(self._fitted(), Lists(texts, by, period), wanted)
        if found.drift:
            logging.getLogger("dacombo").warning(found.drift.remark)
        return found

    def _fitted(self) -> Model:
        return self.model_

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = np.array(model.classes)
        self.source_accuracy_ = model.assessment.source_accuracy
        found = model.assessment.estimates
        self.estimated_target_accuracy_ = found and found.accuracy
        self.estimated_target_accuracy_range_ = found and tuple(found.accuracy_range)
        self.target_prior_ = found and np.array(found.class_mix)
        self.target_prior_range_ = (
            found and found.class_mix_range and np.array(found.class_mix_range)
        )
        self.estimates_are_measured_ = bool(found and found.is_measured)
        self.estimated_target_macro_f1_ = found and found.macro_f1
        self.languages_ = dict(model.language_rows)
        self.used_starter_ = "polarity" in model.embedder.views
        return self


def suggest(pool: Iterable[Any], n: int = 100) -> list[int]:
    """The indices of `n` texts to label before there is any model: a fair sample, no repeats."""
    return choose_rows(None, as_texts(pool), n)


def load_predictor(
    folder: str | PathLike[str],
    device: str = "auto",
    encoder: str | None = None,
    head: Callable[..., Any] | None = None,
    views: Sequence[type[View]] = (),
) -> Predictor:
    """Open a saved model or a run's folder for scoring. The arguments are those of `load`."""
    return Predictor()._adopt(checkpoint.load(user_path(folder), device, encoder, head, views))
