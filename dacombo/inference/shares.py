"""Each class's share of a group of texts, corrected for the classifier's errors."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypedDict

import numpy as np

from dacombo.core.arrays import Floats, softmax
from dacombo.core.errors import DacomboError
from dacombo.inference.calibration import RANGE_QUANTILES, Posterior
from dacombo.inference.model import Model, Scored

MAX_GROUPS = 10_000
_CELL = 0.1  # log-odds are tallied at this grain, so memory does not grow with the rows
_MAX_CELLS = 1000  # with many classes, a group's cells are sampled down to so many
_PSEUDO_ROWS = 1.0  # at the pool's prior, for which a group with no evidence is taken
_START_ROWS = 3.0
_EM_STEPS = 50
Share = TypedDict(
    "Share", {"group": Any, "rows": int, "class": Any, "share": float, "low": float, "high": float}
)


class ShareTally:
    """Takes scored texts in any number of batches."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.cells: dict[Hashable, Counter[bytes]] = defaultdict(Counter)
        self.unreadable: Counter[Hashable] = Counter()
        self._grain = _CELL * (len(model.classes) - 1) / model.assessment.posterior.slopes.mean()

    def add(self, scored: Scored, groups: Iterable[Hashable]) -> None:
        odds = scored.logits - scored.logits[:, :1]
        cells = (odds / self._grain).round().clip(-32767, 32767).astype(np.int16)
        keys = cells.view(f"V{2 * cells.shape[1]}")[:, 0].tolist()
        rows = Counter(zip(groups, keys, scored.is_readable.tolist(), strict=True))
        for (group, cell, is_readable), count in rows.items():
            tally = self.cells[group]
            if is_readable:
                tally[cell] += count
            else:
                self.unreadable[group] += count
        if len(self.cells) > MAX_GROUPS:
            raise DacomboError(f"there are over {MAX_GROUPS:,} groups; choose a coarser grouping")

    def merge(self, new_groups: Mapping[Any, Hashable]) -> None:
        """Rename groups. Those that get the same name become one."""
        cells, unreadable = self.cells, self.unreadable
        self.cells, self.unreadable = defaultdict(Counter), Counter()
        for group, tally in cells.items():
            self.cells[new_groups.get(group, group)].update(tally)
            self.unreadable[new_groups.get(group, group)] += unreadable[group]

    def shares(self) -> list[Share]:
        """A row for each group and class, with a 90% range."""
        try:
            groups = sorted(self.cells, key=lambda group: (group is None, group))
        except TypeError:
            groups = sorted(self.cells, key=str)
        return [share for group in groups for share in self._shares(group)]

    def _shares(self, group: Hashable) -> Iterable[Share]:
        classes, cells = self.model.classes, sorted(self.cells[group].items())
        counts = np.array([count for _, count in cells], float)
        logits = np.frombuffer(b"".join(cell for cell, _ in cells), np.int16).reshape(
            -1, len(classes)
        )
        draws = draw_shares(
            self.model.assessment.posterior, logits.astype(float) * self._grain, counts
        )
        rows = int(counts.sum()) + self.unreadable[group]
        # Texts that the model cannot read could all be of any one class.
        unknown = self.unreadable[group] / rows
        low, high = np.quantile(draws, RANGE_QUANTILES, 0) * (1 - unknown) + [[0], [unknown]]
        for label, *figures in zip(classes, draws.mean(0), low, high, strict=True):
            share, lowest, highest = (round(float(figure), 4) for figure in figures)
            yield {
                "group": group,
                "rows": rows,
                "class": label,
                "share": share,
                "low": lowest,
                "high": highest,
            }


def draw_shares(posterior: Posterior, logits: Floats, counts: Floats) -> Floats:
    """(draws, classes): EM (Saerens et al. 2002) under each calibration of the posterior.

    Each draw also reweights the rows by the Bayesian bootstrap, for the sampling of the group.
    """
    rng = np.random.default_rng(0)
    if len(counts) > _MAX_CELLS:
        kept = rng.choice(len(counts), _MAX_CELLS * 4, p=counts / counts.sum())
        logits, counts = logits[kept], np.full(len(kept), counts.sum() / len(kept))
    slopes, biases = posterior.slopes[:, None, None], posterior.biases - np.log(posterior.priors)
    likelihoods = softmax(slopes * logits + biases[:, None]).astype(np.float32) + 1e-20
    weights = rng.gamma(counts[:, None], size=(len(slopes), len(counts), 1)).astype(np.float32)
    made_up, shares = (
        rng.gamma(rows * posterior.priors)[..., None].astype(np.float32) + 1e-3
        for rows in (_PSEUDO_ROWS, _START_ROWS)
    )
    # Starts are scattered, so that the range stays wide where a weak classifier hardly moves them.
    transposed = likelihoods.transpose(0, 2, 1).copy()
    for _ in range(_EM_STEPS):
        shares = shares * (transposed @ (weights / (likelihoods @ shares))) + made_up
        shares /= shares.sum(1, keepdims=True)
    return shares[..., 0].astype(np.float64)
