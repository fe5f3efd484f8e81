"""Held-out logits -> an assessment: calibrations, the posterior, and estimates for the target."""

import numpy as np

from dacombo.adaptation import estimates, labelled_rows
from dacombo.adaptation.prior_shift import cautious_prior, draw_priors
from dacombo.core.arrays import Floats, Mask
from dacombo.inference.assessment import Assessment, Estimates
from dacombo.inference.calibration import (
    DRAWS,
    Calibration,
    Posterior,
    slope_factors,
    slope_transfer,
    systematic_sample,
)
from dacombo.training.calibration import accuracy, fit_calibration, match_prior
from dacombo.training.training_set import TrainingSet

_SAMPLE_ROWS = 400  # stand for the pool wherever every draw is applied to it
_LEANS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.3])
_MIN_POOL_ROWS = 20  # with fewer, their mean says less of an offset than of chance


class Assessor:
    """Judges every later network by what the first, which saw no guess, said of the target.

    A self-trained network's logits echo the prior that it was given and overstate their own
    strength, so neither is estimated from them.
    """

    def __init__(
        self, rows: TrainingSet, logits: Floats, distance: float, stated: Floats | None, adapt: bool
    ) -> None:
        self.rows, self.distance, self.stated, self.adapt = rows, distance, stated, adapt
        self.has_pool = bool(rows.pool_counts.sum() >= _MIN_POOL_ROWS)
        targets = rows.source_only().balanced()[rows.is_true]
        self.reference = fit_calibration(logits[rows.is_true], targets).apply(logits)
        pool, labelled = self.reference[rows.in_pool], rows.is_labelled
        self.is_measured = bool(labelled.any()) and labelled_rows.is_fair_sample(
            self.reference[labelled], rows.labels[labelled], pool, rows.pool_counts[rows.in_pool]
        )
        if stated is not None:
            self.priors = np.tile(stated, (DRAWS, 1))
        elif rows.in_pool.any():
            sample = self._sample(self.reference, min(rows.pool_counts.sum(), 5 * _SAMPLE_ROWS))
            rng = np.random.default_rng(0)
            self.priors = draw_priors(self.reference[rows.is_true], targets, sample, distance, rng)

    def assess(self, logits: Floats, slope: float | None = None) -> Assessment:
        """`slope` is the target's, if more is known of it than the first network's spread says."""
        rows = self.rows
        source = rows.is_validation
        targets = rows.weighted_labels[source]
        own = plain = fit_calibration(logits[source], targets)
        prior = (targets.sum(0) + 1) / (targets.sum(0) + 1).sum()
        if self.stated is not None:
            plain = Calibration(own.slope, (own.bias + np.log(self.stated / prior)).tolist())
            prior = self.stated
        source_accuracy = accuracy(own(logits[source]), targets)
        if not rows.in_pool.any():
            truth = own(logits[source]) * 0.5 + rows.labels[source] * 0.5
            thresholds = estimates.recall_thresholds(truth, plain(logits[source]))
            posterior = Posterior.around(plain, prior, self.distance)
            return Assessment(source_accuracy, own, plain, posterior, thresholds)

        pool = self._sample(logits, _SAMPLE_ROWS)
        if slope is None:
            slope = fit_calibration(
                logits[rows.is_true], rows.balanced()[rows.is_true]
            ).slope * slope_transfer(self.distance)
        if self.has_pool:
            slopes = slope * slope_factors(self.distance, np.random.default_rng(1))
            guess = Posterior(
                slopes, match_prior(slopes[:, None, None] * pool, self.priors), self.priors
            )
        else:
            guess = Posterior.around(plain, prior, self.distance)
        posterior = self._updated(guess, logits, pool, rows.is_labelled)
        decision = self._decision(posterior, pool) if self.adapt and self.has_pool else plain
        truths = posterior(pool)
        expected, expected_range = estimates.expected_accuracy(
            truths, decision(pool), rows.in_pool.sum()
        )
        if self.is_measured:
            held = logits[rows.is_labelled]
            decided = decision(held).argmax(1)
            at = np.arange(len(held))
            expected, expected_range = estimates.measured_accuracy(
                rows.labels[rows.is_labelled][at, decided],
                posterior(held).mean(0)[at, decided],
                expected,
                rows.in_pool.sum(),
            )
        priors = posterior.priors if self.has_pool or self.is_measured else self.priors
        if self.stated is not None:
            priors = self.priors
        errors = np.sqrt((truths * (1 - truths)).mean((0, 1)) / rows.in_pool.sum())
        found = Estimates(
            expected,
            expected_range,
            priors.mean(0).tolist() if self.stated is None else self.stated.tolist(),
            [estimates.share_range(*of) for of in zip(priors.T, errors, strict=True)],
            int(rows.is_labelled.sum()),
            self.is_measured,
        )
        thresholds = estimates.recall_thresholds(truths.mean(0), decision(pool))
        return Assessment(source_accuracy, own, decision, posterior, thresholds, found)

    def _updated(self, guess: Posterior, logits: Floats, pool: Floats, rows: Mask) -> Posterior:
        if not self.is_measured:
            return guess
        rng = np.random.default_rng(0)
        return labelled_rows.update(guess, logits[rows], self.rows.labels[rows], pool, rng)

    def _decision(self, posterior: Posterior, pool: Floats) -> Calibration:
        slope = float(np.median(posterior.slopes))
        prior = cautious_prior(posterior.priors) if self.stated is None else self.stated
        # At its true prior, a rare class is hardly ever the likeliest. Once that prior is known,
        # move towards even classes as far as macro-F1 gains more than accuracy loses.
        leans = _LEANS if self.is_measured else _LEANS[:1]
        biases = match_prior(slope * pool, prior + leans[:, None] * (1 / len(prior) - prior))
        truth = posterior(pool).mean(0)
        gains = [estimates.accuracy_plus_macro_f1(truth, slope * pool + bias) for bias in biases]
        return Calibration(slope, biases[np.argmax(gains)].tolist())

    def _sample(self, logits: Floats, size: int) -> Floats:
        logits = logits[self.rows.in_pool]
        centred = logits - logits.mean(0)
        return logits[systematic_sample(centred, self.rows.pool_counts[self.rows.in_pool], size)]
