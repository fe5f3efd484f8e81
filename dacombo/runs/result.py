"""What a run found, as its metrics.json holds it."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from dacombo.core.errors import DacomboError
from dacombo.core.files import read_json
from dacombo.runs.plan import METRICS
from dacombo.runs.scores import Scores


@dataclass(frozen=True)
class Evaluation:
    """A model's scores in the two domains. The target's need labels there."""

    source: Scores
    target: Scores | None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Evaluation":
        return cls(Scores(**values["source"]), values["target"] and Scores(**values["target"]))


@dataclass(frozen=True, kw_only=True)
class RunResult:
    corpus: str
    language: str | None = None
    pair: str
    head: str
    seed: int
    classes: list[Any]
    model: Evaluation
    baseline: Evaluation
    transductive: bool
    source_scored_on: str
    estimated_target_accuracy: float | None
    estimated_target_accuracy_range: list[float] | None
    estimated_target_macro_f1: float | None = None
    target_prior: list[float] | None
    target_prior_range: list[list[float]] | None = None
    prior_is_stated: bool = False
    labelled_rows: int = 0
    measured: bool = False  # the estimates rest on a fair sample of labelled rows
    starter: str | None = None  # "added" to the source, or itself the "source"
    has_encoder: bool = False
    languages: dict[str, int] = field(default_factory=dict)  # the target's rows in each
    undecided_rows: int = 0  # in the languages that nothing can read
    note: str | None
    files: list[dict[str, Any]]  # each one's account
    fingerprint: str  # of the data and the settings, for --resume
    config: str | None = None  # the name of the one that it was given
    data: str | None = None  # a digest of the source and the target's test, for a table's rows

    @property
    def source_accuracy(self) -> float:
        return self.model.source.accuracy

    @property
    def target_accuracy(self) -> float | None:
        return self.model.target.accuracy if self.model.target else None

    def to_json(self) -> str:
        values = asdict(self)
        ahead = {"source_accuracy": self.source_accuracy, "target_accuracy": self.target_accuracy}
        return json.dumps(ahead | values.pop("model") | values, indent=1)

    @classmethod
    def read(cls, run: Path) -> "RunResult":
        values = read_json(run / METRICS)
        try:
            values["model"] = Evaluation.from_json(values)
            values["baseline"] = Evaluation.from_json(values["baseline"])
            return cls(**{name: values[name] for name in values.keys() & _FIELDS})
        except (KeyError, TypeError) as error:
            raise DacomboError(f"the figures in {run} are damaged ({error!r})") from error


class SavedRun(NamedTuple):
    result: RunResult
    folder: Path
    kept: bool = False  # an earlier command had finished it


_FIELDS = {member.name for member in fields(RunResult)}
