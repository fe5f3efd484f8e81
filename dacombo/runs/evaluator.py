"""Scoring models while they train. Training gets a callback from here that returns nothing."""

import time
from collections.abc import Mapping
from pathlib import Path

from dacombo import pipeline
from dacombo.adaptation.corpus import Corpus
from dacombo.config import Settings, head_name, solver_of
from dacombo.core.arrays import Floats
from dacombo.inference.model import Model
from dacombo.runs import scores
from dacombo.runs.board import Board
from dacombo.runs.plan import EVENTS, views_name
from dacombo.runs.result import Evaluation
from dacombo.tables.reviews import Reviews, labels_of, texts_of
from dacombo.training.calibration import accuracy


class Evaluator:
    """Holds the evaluation labels. Nothing else does."""

    def __init__(self, corpus: Corpus, tests: Mapping[str, list[Reviews]]) -> None:
        """`tests` has the labelled files of the "source" and of the "target"."""
        self.tests = {
            side: (
                corpus.embedder.embed(texts_of(files)),
                scores.one_hot(labels_of(files), corpus.rows.classes),
            )
            for side, files in tests.items()
            if files
        }

    def evaluate(self, trained: pipeline.Trained) -> Evaluation:
        found = {side: scores.score(*self._answers(trained.model, side)) for side in self.tests}
        if "source" not in found:
            scored = trained.rows.is_validation
            rows, logits = trained.rows[scored], trained.held_out_logits[scored]
            counts = (rows.labels * rows.label_counts[:, None]).round()
            found["source"] = scores.score(
                trained.model.assessment.source_calibration(logits), counts
            )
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
        embedded, labels = self.tests[side]
        return model.calibrate(model.score_embedded(embedded), for_source=side == "source"), labels


def hparams(settings: Settings, corpus: str, pair: str) -> dict[str, object]:
    """Five, as TensorBoard's table hides any more."""
    return {
        "pair": f"{pair} {corpus}".strip(),
        "views": views_name(settings),
        "head": head_name(settings) + " (adam)" * (solver_of(settings) == "adam"),
        "adapt": settings.adapt,
        "seed": settings.random_state,
    }


def train_logged(corpus: Corpus, settings: Settings, folder: Path) -> Model:
    """Train, with TensorBoard's curves in a folder that need not be a run's."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{EVENTS}.{time.time_ns()}").open("wb") as events:
        board = Board(events, folder.name, hparams(settings, "python", ""))
        return pipeline.train(corpus, settings, Evaluator(corpus, {}).observer(board)).model
