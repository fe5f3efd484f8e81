"""Draws of the class mix of some cells' own rows, over all their languages."""

from collections.abc import Mapping

import numpy as np

from dacombo.analysis.tally import Totals
from dacombo.core.arrays import Floats, Indices
from dacombo.inference.calibration import DRAWS, any_mix, standard_normals
from dacombo.inference.groups import GroupModel

_LEAST_SHARE = 1e-6


def mix_draws(models: Mapping[int, GroupModel], totals: Totals, cells: Indices) -> Floats:
    """(draws, cells, classes).

    Every cell gets the same noise, so that its figures do not depend on which others there are.
    """
    rows = totals.rows[cells]
    languages, classes = totals.means.shape[1:]
    noise = standard_normals(languages * (classes - 1) + 1)[:, 1:]
    noise = noise.reshape(DRAWS, languages, 1, classes - 1)
    weights = rows / rows.sum(1, keepdims=True).clip(1)

    mixes = np.zeros((DRAWS, len(cells), classes))
    for language in np.flatnonzero(rows.any(0)).tolist():
        present = np.flatnonzero(rows[:, language])
        own = cells[present], language
        draws = models[language].draws(
            totals.means[own], totals.independent_rows[own], totals.overlap[own], noise[:, language]
        )
        mixes[:, present] += draws * weights[present, language, None]
    mixes += unreadable_departures(totals, cells, mixes)
    mixes[:, ~rows.any(1)] = any_mix(classes)[:, None]
    return mixes.clip(0, 1)


def unreadable_departures(totals: Totals, cells: Indices, readable_mixes: Floats) -> Floats:
    """What unreadable rows add to a mix. They may be like the rest, or nearly of one class."""
    rest = readable_mixes.mean(0).clip(_LEAST_SHARE)
    mixes = (rest * any_mix(rest.shape[1])[:, None]) ** 2
    mixes /= mixes.sum(-1, keepdims=True)
    shares = totals.unreadable[cells] / totals.all_rows[cells]
    departures: Floats = shares[:, None] * (mixes - mixes.mean(0))
    return departures
