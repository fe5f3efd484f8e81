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
    offset_sd: float  # in log-odds, times the root of the distance
    shape_rows: float  # logits are only roughly normal, so their shape counts as so many rows
    # Opinion words as a witness: a text's net opinion o gives log-odds of slope * o + bias.
    opinion_slope: float
    opinion_bias: float
    opinion_rows: float  # their error rates vary, so they count as so many rows at most
    same_mix_odds: float  # how much likelier the source's own mix is, beforehand, than any other
    # The middle classes' share, beforehand: it grows with that of the rows without opinion words.
    middle_share: float
    silent_middle_share: float
    middle_rows: float  # how firmly that is expected
    middle_loss: float  # exp(-middle_loss * remoteness) is left of what marks a middle class
    # How much less a logit says in the target than on the labelled rows, as a logarithm: in any
    # target, for each unit of remoteness, and if the starter's plain texts are all those rows.
    slope_loss: float
    remote_slope_loss: float
    starter_slope_loss: float
    slope_sd: float  # for each unit of remoteness
    accuracy_sd: float  # in log-odds, for each unit of remoteness: what no logit can show
    # How a group differs from the pool, in standard deviations of one row.
    group_mix_sd: float
    group_offset_sd: float


@cache
def shipped() -> Hyperparameters:
    return Hyperparameters(**json.loads(FILE.read_text(encoding="utf-8")))
