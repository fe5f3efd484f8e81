"""How far a group's class mix has moved since its period before.

Under draw d of the classifier, a period's mix is a straight line in its mean probabilities m:

    mix = base[d] + (m - the pool's m) @ slopes[d]

So the doubt about the base cancels in a difference, as does the group's offset, and the doubt about
the slopes only scales it. What is left is each period's own sampling error in m.
"""

from statistics import NormalDist

import numpy as np

from dacombo.analysis.draws import unreadable_departures
from dacombo.analysis.tally import Totals
from dacombo.core.arrays import Floats, Indices
from dacombo.inference.assessment import Domain
from dacombo.inference.calibration import DRAWS, RANGE_QUANTILES
from dacombo.inference.groups import GroupModel
from dacombo.inference.model import Model

# What a period's wording may add to its group's offset, in a row's standard deviations. It is not
# fitted. It keeps a change of under a point from being called in a very large file.
_OFFSET_SD = 0.01
_FLAT = 10.0  # a prior on the mix that draws no period towards the pool
_STEP = 1e-5  # small enough that no share is clipped at 0
_PADDING_ROWS = 5  # made-up rows with the pool's variance, as that of two rows may be 0
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((at + 0.5) / DRAWS) for at in range(DRAWS)])
_NOISE = np.random.default_rng(0).permutation(_NORMAL_QUANTILES)[:, None, None]


class _Line:
    """One language's `GroupModel`, unshrunk and unclipped."""

    def __init__(self, domain: Domain) -> None:
        model, classes = GroupModel(domain, _FLAT, _OFFSET_SD), domain.reference.shape[1]
        pool = model.probabilities(domain.reference)
        self.centre = pool.mean(0)
        means = self.centre + _STEP * np.r_[np.zeros((1, classes)), np.eye(classes) - 1 / classes]
        no_noise = np.zeros((DRAWS, 1, classes - 1))
        mixes = model.draws(means, np.full(classes + 1, len(pool)), np.zeros(classes + 1), no_noise)
        self.base, self.slopes = mixes[:, :1], (mixes[:, 1:] - mixes[:, :1]) / _STEP

        covariance = np.cov(pool.T, bias=True)
        self.pool_variance = max(np.trace(covariance), _STEP)
        # (draws, 1, classes): of the mix, if a period had one row that varies as the pool's do.
        self.row_variances = (covariance @ self.slopes * self.slopes).sum(1, keepdims=True)


class Changes:
    def __init__(self, model: Model, totals: Totals) -> None:
        self._domains, self._totals = model.assessment.domains, totals
        self._lines: dict[int, _Line] = {}

    def ranges(self, cells: Indices, previous: Indices) -> Floats:
        """(2, cells, classes): the ends of each change's 90% range."""
        design_effects = self._totals.design_effects[cells]
        after, after_variances = self._period(cells, design_effects)
        before, before_variances = self._period(previous, design_effects)
        errors = np.sqrt(after_variances + before_variances) * _NOISE
        # With both signs, one class's rise is exactly the other's fall.
        draws = np.concatenate([after - before + errors, after - before - errors])
        ends: Floats = np.quantile(draws, RANGE_QUANTILES, 0).clip(-1, 1)
        return ends

    def _period(self, cells: Indices, design_effects: Floats) -> tuple[Floats, Floats]:
        """The mix and its variance, each as (draws, cells, classes)."""
        totals = self._totals
        readable = totals.rows[cells].sum(1)
        mixes, squares, variances = np.zeros((3, DRAWS, len(cells), totals.means.shape[-1]))
        for language in np.flatnonzero(totals.rows[cells].any(0)).tolist():
            line, rows = self._line(language), totals.rows[cells, language]
            weights = (rows / readable.clip(1))[:, None]
            own = line.base + (totals.means[cells, language] - line.centre) @ line.slopes
            mixes += weights * own
            squares += weights * own**2
            observed = rows * totals.variances[cells, language] / line.pool_variance
            scales = (observed + _PADDING_ROWS) / (rows + _PADDING_ROWS)
            of_mean = scales * design_effects / rows.clip(1) + _OFFSET_SD**2
            variances += weights**2 * of_mean[:, None] * line.row_variances

        between_languages = (squares - mixes**2).clip(0)
        variances += between_languages / readable.clip(1)[:, None]
        variances[:, readable == 0] = 1  # anything may have happened
        return mixes + unreadable_departures(totals, cells, mixes), variances

    def _line(self, language: int) -> _Line:
        if language not in self._lines:
            domain = self._domains[language]
            assert domain, "rows of a language without a domain are unreadable"
            self._lines[language] = _Line(domain)
        return self._lines[language]
