"""What training found out about a network, as a checkpoint keeps it."""

from dataclasses import dataclass
from functools import cached_property

from dacombo.core.arrays import Floats, Indices
from dacombo.inference.calibration import Calibration, Posterior


@dataclass(frozen=True)
class Estimates:
    """What is known of the target, with 90% ranges."""

    accuracy: float
    accuracy_range: list[float]
    class_mix: list[float]
    class_mix_range: list[list[float]] | None = None
    labelled_rows: int = 0
    is_measured: bool = False  # those rows are a fair sample, and the figures rest on them
    macro_f1: float | None = None


@dataclass(frozen=True)
class Domain:
    """One language of the target."""

    decision: Calibration  # gives the probabilities that users see
    posterior: Posterior
    # (rows, classes): a sample of the pool's logits, or of the labelled rows' if it had few texts.
    reference: Floats
    pool_texts: int = 0  # independent ones


@dataclass(frozen=True)
class Assessment:
    source_accuracy: float
    source_calibration: Calibration
    domains: list[Domain | None]  # for each of the model's languages; None if it cannot be read
    # How far a group's mix, and its logits, depart from the pool's, in a row's standard deviations.
    group_sds: list[float]
    # (classes, 101): the probability down to which flagging catches 0%, 1%, ... of a class.
    recall_thresholds: Floats | None = None
    estimates: Estimates | None = None
    note: str | None = None  # why less was done than was asked for

    @cached_property
    def calibrations(self) -> list[Calibration]:
        """For each language."""
        return [domain.decision if domain else self.source_calibration for domain in self.domains]

    def probabilities(self, logits: Floats, languages: Indices) -> Floats:
        """Each row's, under its language's decision rule."""
        found = self.calibrations[0](logits)  # the commonest
        for language in set(languages[languages > 0].tolist()):
            own = languages == language
            found[own] = self.calibrations[language](logits[own])
        return found
