"""Which of a pool's texts to label."""

from collections.abc import Sequence

import numpy as np

from dacombo.core.errors import DacomboError
from dacombo.core.inputs import identity
from dacombo.inference.calibration import systematic_sample
from dacombo.inference.model import Model

_CANDIDATES_PER_ROW = 100  # finer strata gain nothing, and scoring takes time


def suggest(
    model: Model, texts: Sequence[str], count: int, labelled: Sequence[str] = ()
) -> list[int]:
    """Indices of distinct texts that have no label yet, in random order.

    There is one from each of `count` equal strata of the scores. Such a sample is as fair as a
    random one, and less noisy; the most doubtful rows would prove nothing about the rest.
    """
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise DacomboError(f"the number of rows to suggest must be 1 or more, not {count!r}")
    firsts = {identity(text): at for at, text in reversed(list(enumerate(texts))) if text.strip()}
    done = {*model.seen["labelled"].tolist(), *map(identity, labelled)}
    rng = np.random.default_rng([model.settings.random_state, len(done)])
    candidates = np.array(sorted(at for key, at in firsts.items() if key not in done), np.intp)
    candidates = rng.permutation(candidates)[: count * _CANDIDATES_PER_ROW]
    if len(candidates) <= count:
        return [int(at) for at in candidates]
    logits = model.score([texts[at] for at in candidates]).logits
    # Whole rows bound the strata, so that none is drawn twice.
    edges = np.arange(count + 1) * len(candidates) // count
    order = systematic_sample(
        model.assessment.target_calibration.apply(logits), np.ones_like(candidates), len(candidates)
    )
    return [
        int(at) for at in rng.permutation(candidates[order[rng.integers(edges[:-1], edges[1:])]])
    ]
