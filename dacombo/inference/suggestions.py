"""Which of a pool's texts to label, and how such a sample is known again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dacombo.core.arrays import area_under_curve
from dacombo.core.errors import DacomboError
from dacombo.core.inputs import identity
from dacombo.inference.calibration import systematic_sample
from dacombo.inference.model import Model

_CANDIDATES_PER_ROW = 100  # finer strata gain nothing, and scoring takes time


def choose_rows(
    model: Model | None, texts: Sequence[str], count: int, labelled: Sequence[str] = ()
) -> list[int]:
    """Indices of distinct texts that have no label yet, in random order.

    There is one from each of `count` equal strata of the model's scores. Such a sample is as fair
    as a random one, and less noisy; the most doubtful rows would prove nothing about the rest.
    A text's digest is its lot in the draw, and the lowest wins. Without a model, lots alone decide.
    """
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise DacomboError(f"the number of rows to suggest must be 1 or more, not {count!r}")
    firsts = {identity(text): at for at, text in reversed(list(enumerate(texts))) if text.strip()}
    done = {*(model.seen["labelled"].tolist() if model else ()), *map(identity, labelled)}
    by_lot = np.array([firsts[lot] for lot in sorted(firsts.keys() - done)], np.intp)
    chosen = by_lot[: count * _CANDIDATES_PER_ROW if model else count]
    if model and len(chosen):
        scored = model.score([texts[at] for at in chosen])
        chosen, scored = chosen[scored.is_answer], scored.take(scored.is_answer)
        if len(chosen) > count:
            logits = np.log(model.calibrate(scored) + 1e-300)
            order = systematic_sample(logits, np.ones_like(chosen), len(chosen))
            chosen = chosen[np.minimum.reduceat(order, np.arange(count) * len(chosen) // count)]
    rng = np.random.default_rng([model.settings.random_state if model else 0, len(done)])
    return [int(at) for at in rng.permutation(chosen)]


def look_suggested(labelled: NDArray[np.int64], others: NDArray[np.int64]) -> bool:
    """Whether these texts' lots are lower than the others' by more than chance could make them."""
    if not (len(labelled) and len(others)):
        return False
    error = np.sqrt((1 / len(labelled) + 1 / len(others)) / 12)
    return bool(area_under_curve(labelled.astype(float), others.astype(float)) > 0.5 + 3 * error)
