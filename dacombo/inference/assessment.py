"""What training found out about a network, as a checkpoint keeps it."""

from dataclasses import dataclass

from dacombo.inference.calibration import Calibration


@dataclass(frozen=True)
class Estimates:
    """What the unlabelled text says of the target."""

    accuracy: float
    accuracy_range: list[float]
    class_mix: list[float]


@dataclass(frozen=True)
class Assessment:
    source_accuracy: float
    source_calibration: Calibration
    target_calibration: Calibration
    estimates: Estimates | None = None
    note: str | None = None  # why less was done than was asked for
