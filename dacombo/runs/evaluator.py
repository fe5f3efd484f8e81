"""Scoring models while they train. Training gets a callback from here that returns nothing."""

from dataclasses import dataclass

from dacombo import pipeline
from dacombo.core.arrays import Floats
from dacombo.inference.model import Model
from dacombo.runs import scores
from dacombo.runs.board import Board
from dacombo.runs.result import Evaluation
from dacombo.runs.task import Task
from dacombo.tables.reviews import labels_of, texts_of
from dacombo.training.calibration import accuracy
from dacombo.views.embedder import Embedded


@dataclass(frozen=True)
class _TestSet:
    embedded: Embedded
    labels: Floats


class Evaluator:
    """Holds the evaluation labels. Nothing else does."""

    def __init__(self, task: Task, corpus: pipeline.Corpus) -> None:
        self.corpus = corpus
        self.tests = {
            side: _TestSet(
                corpus.embedder.embed(texts_of(files), in_training=True),
                scores.one_hot(labels_of(files), corpus.rows.classes),
            )
            for side, files in (("source", task.source_tests), ("target", task.target_tests))
            if files
        }

    def evaluate(self, trained: pipeline.Trained) -> Evaluation:
        model, source = trained.model, self.corpus.rows[self.corpus.rows.in_source]
        found = {side: scores.score(*self._answers(model, side)) for side in self.tests}
        if "source" not in found:
            counts = (source.labels * source.label_counts[:, None]).round()
            found["source"] = scores.score(trained.held_out_probabilities, counts)
        return Evaluation(found["source"], found.get("target"))

    def observer(self, board: Board) -> pipeline.Observer:
        def observe(stage: str, step: int, figures: dict[str, float], model: Model) -> None:
            accuracies = {"source": model.assessment.source_accuracy}
            accuracies |= {side: accuracy(*self._answers(model, side)) for side in self.tests}
            if stage == "training":
                tagged = figures | {f"accuracy/{side}": value for side, value in accuracies.items()}
            else:
                named = figures | {f"{side}_accuracy": value for side, value in accuracies.items()}
                tagged = {f"{stage}/{name}": value for name, value in named.items()}
            board.scalars(step, tagged)

        return observe

    def _answers(self, model: Model, side: str) -> tuple[Floats, Floats]:
        test = self.tests[side]
        return model.score(test.embedded, for_source=side == "source"), test.labels
