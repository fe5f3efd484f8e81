"""The decision rule: the threshold with the best macro-F1 that can be expected."""

from dataclasses import replace

import numpy as np

from dacombo.core.arrays import Floats, Indices
from dacombo.inference.calibration import Calibration, Posterior

_SHIFTS = np.array(sorted(np.linspace(-4, 4, 41), key=abs))  # of log-odds; a tie takes the least
_THINNING = 5  # of the draws


def decision_rule(posterior: Posterior, pool: Floats) -> Calibration:
    """The posterior's centre, with each class's bias moved in turn to where it serves best."""
    centre = posterior.centre
    chances, logits = posterior(pool)[::_THINNING], centre.apply(pool)
    classes = np.eye(pool.shape[1])
    shift = np.zeros(len(classes))
    for direction in classes[1:] if len(classes) == 2 else classes:
        tried = shift + _SHIFTS[:, None] * direction
        decided = (logits + tried[:, None]).argmax(-1)
        shift = tried[expected_macro_f1(chances, decided).mean(0).argmax()]
    return replace(centre, bias=(centre.bias + shift).tolist())


def expected_macro_f1(chances: Floats, decided: Indices) -> Floats:
    """(draws, rules), from (draws, rows, classes) of chances and (rules, rows) of decisions."""
    is_decided = np.arange(chances.shape[2])[:, None, None] == decided.T  # (classes, rows, rules)
    hits = chances.transpose(2, 0, 1) @ is_decided
    involved = chances.sum(1).T[..., None] + is_decided.sum(1)[:, None]
    scores: Floats = (2 * hits / involved.clip(1e-9)).mean(0)
    return scores
