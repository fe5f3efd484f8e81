"""Held-out logits -> an assessment: calibrations, the posterior, and estimates for the target."""

import numpy as np

from dacombo.adaptation import labelled_rows
from dacombo.adaptation.estimates import estimate, recall_thresholds
from dacombo.adaptation.prior_shift import cautious_prior, draw_priors
from dacombo.core.arrays import Floats, Indices
from dacombo.inference.assessment import Assessment
from dacombo.inference.calibration import (
    DRAWS,
    Calibration,
    Posterior,
    slope_factors,
    slope_transfer,
    systematic_sample,
)
from dacombo.training.calibration import accuracy, fit_calibration, match_prior, spread
from dacombo.training.training_set import TrainingSet

_SAMPLE_ROWS = 400  # stand for the pool wherever every draw is applied to it
_MIN_POOL_ROWS = 20  # with fewer, their mean says less of an offset than of chance
# With the starter no term is faded, so even near domains have the offset of this distance.
_LEAST_UNFADED_DISTANCE = 0.32
# The spread of log-odds at which a measured prior is matched. More favours macro-F1, less accuracy.
_SHARPNESS = 4.5
_MAX_SHARPENING = 5  # times the true slope: logits that say nothing must not outvote the prior


class Assessor:
    """Judges every later network by what the first, which saw no guess, said of the target.

    A self-trained network's logits echo the prior that it was given, so that is not estimated
    from them.
    """

    def __init__(
        self, rows: TrainingSet, logits: Floats, distance: float, stated: Floats | None, adapt: bool
    ) -> None:
        self.rows, self.distance, self.stated, self.adapt = rows, distance, stated, adapt
        self.offset_distance = max(distance, _LEAST_UNFADED_DISTANCE * rows.has_starter)
        self.has_pool = bool(rows.in_pool.sum() >= _MIN_POOL_ROWS)
        targets = rows.source_only().balanced()[rows.is_true]
        self.reference = fit_calibration(logits[rows.is_true], targets).apply(logits)
        if not rows.in_pool.any():
            return
        pool = self.reference[self._sample(self.reference, min(rows.in_pool.sum(), 2000))]
        rng = np.random.default_rng(0)
        self.priors = draw_priors(
            self.reference[rows.is_true], targets, pool, self.offset_distance, rng, rows.order
        )
        self.is_measured = labelled_rows.is_fair_sample(rows, self.reference, self.priors)
        if stated is not None:
            self.priors = np.tile(stated, (DRAWS, 1))
            if self.is_measured:
                labelled_rows.check_stated_prior(rows, stated)

    def assess(self, logits: Floats, slope: float | None = None) -> Assessment:
        """`slope` is the target's, if more is known of it than the true labels say."""
        rows, source = self.rows, self.rows.is_validation
        targets = rows.weighted_labels[source]
        own = plain = fit_calibration(logits[source], targets)
        prior = (targets.sum(0) + 1) / (targets.sum(0) + 1).sum()
        if self.stated is not None:
            plain = Calibration(own.slope, (own.bias + np.log(self.stated / prior)).tolist())
            prior = self.stated
        source_accuracy = accuracy(own(logits[source]), targets)
        posterior = Posterior.around(plain, prior, self.distance)
        if not rows.in_pool.any():
            thresholds = recall_thresholds(targets, plain(logits[source]))
            return Assessment(source_accuracy, own, plain, posterior, thresholds)

        # One text's repeats must not set the threshold, unless a stated prior counts them too.
        pool = logits[self._sample(logits, _SAMPLE_ROWS, with_repeats=self.stated is not None)]
        if self.has_pool:
            balanced = rows.balanced()[rows.is_true]
            if slope is None:
                slope = fit_calibration(logits[rows.is_true], balanced).slope
                slope *= slope_transfer(self.distance) * _starter_discount(rows)
            slopes = slope * slope_factors(self.distance, np.random.default_rng(1), balanced.sum())
            biases = match_prior(slopes[:, None, None] * pool, self.priors)
            posterior = Posterior(slopes, biases, self.priors)
        if self.is_measured:
            known = rows.is_labelled
            posterior = labelled_rows.update(posterior, logits[known], rows.labels[known], pool)
        decision = self._decision(posterior, pool, prior) if self.adapt and self.has_pool else plain
        found = estimate(
            rows,
            logits,
            self._sample(logits, _SAMPLE_ROWS, with_repeats=True),
            posterior,
            decision,
            None if self.has_pool or self.is_measured else self.priors,
            self.stated,
            self.is_measured,
            self.offset_distance,
        )
        thresholds = recall_thresholds(posterior(pool).mean(0), decision(pool))
        return Assessment(source_accuracy, own, decision, posterior, thresholds, found)

    def _decision(self, posterior: Posterior, pool: Floats, source_prior: Floats) -> Calibration:
        slope = sharpness = float(np.median(posterior.slopes))
        if self.stated is not None:
            prior = self.stated
        elif self.is_measured:
            prior = posterior.priors.mean(0)
        else:
            prior = cautious_prior(posterior.priors, source_prior)
        if self.is_measured:
            # At its true prior, a rare class is hardly ever the likeliest. Sharper logits give it
            # nearly its share of the rows, whatever slope a few labels happen to show.
            sharpness = min(_SHARPNESS / spread(pool), _MAX_SHARPENING * slope)
        return Calibration(
            slope, (match_prior(sharpness * pool, prior) * slope / sharpness).tolist()
        )

    def _sample(self, logits: Floats, size: int, with_repeats: bool = False) -> Indices:
        pool = np.flatnonzero(self.rows.in_pool)
        centred = logits[pool] - logits[pool].mean(0)
        counts = self.rows.pool_counts[pool] if with_repeats else np.ones_like(pool)
        return pool[systematic_sample(centred, counts, size)]


def _starter_discount(rows: TrainingSet) -> float:
    """Of the slope: the starter's texts are plainer than people's, and its neutral ones far so."""
    if rows.starter_is_source and len(rows.classes) > 2:
        return 0.5
    return 0.9 if rows.has_starter else 1.0
