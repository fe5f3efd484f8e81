"""The model's fitted numbers. docs/method.md gives the equations that they stand in."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")  # written by benchmarks/hyperparameters.py


@dataclass(frozen=True)
class Hyperparameters:
    """Each `_sd` is a standard deviation from one target to another."""

    # The logits as a witness.
    offset_sd: float  # in log-odds, for each unit of distance
    shape_rows: float  # logits are only roughly normal, so their shape counts as so many rows
    # Opinion words as a witness: a text's net opinion o gives log-odds of slope * o + bias.
    opinion_slope: float
    opinion_bias: float
    opinion_rows: float  # their error rates vary, so they count as so many rows at most
    # A middle class's prior share, in rows beside the outer two's 12. It grows with the share of
    # the rows that have no opinion word.
    middle_rows: float
    silent_middle_rows: float
    label_sd: float  # of the mix, as labels such as stars depart from what texts say
    # The log of the target's slope over the labelled rows': slope_gain - slope_loss * distance.
    slope_gain: float
    slope_loss: float
    slope_sd: float  # for each unit of distance
    # How a group differs from the pool, in standard deviations of one row.
    group_mix_sd: float
    group_offset_sd: float


@cache
def shipped() -> Hyperparameters:
    return Hyperparameters(**json.loads(FILE.read_text(encoding="utf-8")))
