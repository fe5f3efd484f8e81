"""What training found out about a network, as a checkpoint keeps it."""

from dataclasses import dataclass

from dacombo.core.arrays import Floats
from dacombo.inference.calibration import Calibration, Posterior


@dataclass(frozen=True)
class Estimates:
    """What is known of the target, with 90% ranges."""

    accuracy: float
    accuracy_range: list[float]
    class_mix: list[float]
    class_mix_range: list[list[float]] | None = None  # format 1 has none
    labelled_rows: int = 0
    is_measured: bool = False  # those rows are a fair sample, and the figures rest on them


@dataclass(frozen=True)
class Assessment:
    source_accuracy: float
    source_calibration: Calibration
    target_calibration: Calibration
    posterior: Posterior
    # (classes, 101): the probability down to which flagging catches 0%, 1%, ... of a class.
    recall_thresholds: Floats | None = None
    estimates: Estimates | None = None
    note: str | None = None  # why less was done than was asked for
