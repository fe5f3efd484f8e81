"""Held-out logits -> an assessment: for each language a posterior and a decision rule."""

from dataclasses import dataclass, replace

import numpy as np

from dacombo.adaptation import labelled_rows
from dacombo.adaptation.decision import decision_rule
from dacombo.adaptation.estimates import estimate, recall_thresholds
from dacombo.adaptation.languages import LEAST_ROWS
from dacombo.adaptation.quantifiers import Evidence, JointModel, quantifier_named
from dacombo.config import Settings
from dacombo.core.arrays import Floats, Indices, Mask, softmax
from dacombo.core.errors import DacomboError
from dacombo.core.tensors import SparseTensor
from dacombo.inference.assessment import Assessment, Domain
from dacombo.inference.calibration import (
    DRAWS,
    Calibration,
    Posterior,
    any_mix,
    flattened,
    flattening,
    standard_normals,
    systematic_sample,
)
from dacombo.training.calibration import accuracy, fit_calibration, match_prior
from dacombo.training.training_set import TrainingSet

_SAMPLE_ROWS = 400  # stand for the pool wherever every draw is applied to it


@dataclass(frozen=True)
class Target:
    """What is known of the target beside its rows."""

    distances: Floats  # (languages,): of the pool's words from the labelled rows'
    is_readable: Mask  # (languages,)
    words: SparseTensor  # (rows, words)
    opinions: Floats | None  # (rows,): net opinion, if the classes are sentiments
    stated_prior: Floats | None


class Assessor:
    """Judges every later network by what the first, which saw no pseudo-label, said of the target.

    A self-trained network's logits repeat the mix that it was given, so that is not estimated
    from them.
    """

    def __init__(self, rows: TrainingSet, logits: Floats, target: Target, settings: Settings):
        self.rows, self.target, self.adapt = rows, target, settings.adapt
        quantifier = quantifier_named(settings.quantifier)
        joint = quantifier if isinstance(quantifier, JointModel) else JointModel()
        self.fitted = joint.hyperparameters
        self._balanced, source_labels = rows.balanced(), rows.source_only().balanced()

        # For each language with enough of a pool: its evidence, and draws of its mix.
        self.evidence: dict[int, Evidence] = {}
        self.priors: dict[int, Floats] = {}
        calibrated = logits.copy()
        for language in np.flatnonzero(target.is_readable).tolist():
            known, own = self._known(language), rows.languages == language
            calibration = fit_calibration(logits[known], source_labels[known])
            calibrated[own] = calibration.apply(logits[own])
            pool = own & rows.in_pool
            if pool.sum() >= 2 * LEAST_ROWS:
                self.evidence[language] = evidence = Evidence(
                    calibration.apply(logits[known]),
                    source_labels[known],
                    calibrated[pool],
                    float(target.distances[language]),
                    None if target.opinions is None else target.opinions[pool],
                    rows.sides,
                    rows.labels[rows.is_validation].mean(0),
                    source_labels[known & rows.in_starter].sum() / source_labels[known].sum(),
                )
                is_usable = np.count_nonzero(evidence.labels, 0).max() >= LEAST_ROWS
                draws = quantifier(evidence) if is_usable else any_mix(len(rows.classes))
                self.priors[language] = _checked(draws, len(rows.classes))

        self.is_measured = labelled_rows.is_fair_sample(
            rows, target.words, calibrated, self._pooled_priors()
        )
        if (stated := target.stated_prior) is not None:
            self.priors = dict.fromkeys(self.priors, np.tile(stated, (DRAWS, 1)))
            if self.is_measured:
                labelled_rows.check_stated_prior(rows, stated)

    def assess(self, logits: Floats, teacher: Floats | None = None) -> Assessment:
        """`teacher` has a calibrated model's probabilities, which can stand in for true labels."""
        rows, source = self.rows, self.rows.is_validation
        labels = rows.weighted_labels[source]
        own = unadapted = fit_calibration(logits[source], labels)
        if (stated := self.target.stated_prior) is not None:
            prior = (labels.sum(0) + 1) / (labels.sum(0) + 1).sum()
            unadapted = Calibration(own.slope, (own.bias + np.log(stated / prior)).tolist())

        domains: list[Domain | None] = []
        for language, is_readable in enumerate(self.target.is_readable):
            if not is_readable:
                domains.append(None)
                continue
            if language in self.priors:
                posterior, reference = self._from_pool(language, logits, teacher)
            else:
                posterior, reference = self._from_labels(language, logits, unadapted)
            known = rows.is_labelled & (rows.languages == language)
            if self.is_measured and known.any():
                posterior = labelled_rows.update(
                    posterior, logits[known], rows.labels[known], reference
                )
            is_adapted = self.adapt and language in self.priors
            decision = decision_rule(posterior, reference) if is_adapted else unadapted
            domains.append(Domain(decision, posterior, reference))

        group_sds = [self.fitted.group_mix_sd, self.fitted.group_offset_sd]
        found = Assessment(accuracy(own(logits[source]), labels), own, domains, group_sds)
        if not rows.in_pool.any():
            thresholds = recall_thresholds(labels, unadapted(logits[source]))
            return replace(found, recall_thresholds=thresholds)
        pool = self._sample(logits, rows.in_pool, with_repeats=True)
        main = self.evidence.get(int(np.bincount(rows.languages[pool]).argmax()))
        unmodelled_sd = self.fitted.accuracy_sd * (main.remoteness if main else 1)
        estimates, thresholds = estimate(
            rows, logits, pool, domains, self.is_measured, unmodelled_sd
        )
        return replace(found, recall_thresholds=thresholds, estimates=estimates)

    def transferred(self, assessment: Assessment, logits: Floats) -> Assessment:
        """For another network with nearly the same logits: the same mixes and decisions."""
        domains = list(assessment.domains)
        for language in self.priors:
            domain = domains[language]
            assert domain
            reference = logits[self._pool_sample(logits, language)]
            old = domain.posterior
            posterior = _matched(old.slopes, old.priors, old.flattening, reference)
            domains[language] = replace(domain, posterior=posterior, reference=reference)
        return replace(assessment, domains=domains)

    def labelled_slope(self, language: int, logits: Floats) -> float:
        """On the labelled rows; if the classes are ordered, between the outer two."""
        order, known = self.evidence[language].order, self._known(language)
        classes = np.arange(logits.shape[1]) if order is None else order[[0, -1]]
        return fit_calibration(logits[known][:, classes], self._balanced[known][:, classes]).slope

    def _sample(self, logits: Floats, among: Mask, with_repeats: bool = False) -> Indices:
        chosen = np.flatnonzero(among)
        counts = self.rows.pool_counts[chosen] if with_repeats else np.ones_like(chosen)
        centred = logits[chosen] - logits[chosen].mean(0)
        return chosen[systematic_sample(centred, counts, _SAMPLE_ROWS)]

    def _from_pool(
        self, language: int, logits: Floats, teacher: Floats | None
    ) -> tuple[Posterior, Floats]:
        """Each draw of the mix, with a draw of the slope, fixes the bias."""
        log_slope, slope_sd = self.evidence[language].log_slope(self.fitted)
        matrix = self._flattening(language, logits)
        if teacher is None:
            slope = self.labelled_slope(language, logits) * np.exp(log_slope)
        else:
            pool = self.rows.in_pool & (self.rows.languages == language)
            slope = fit_calibration(flattened(logits[pool], matrix), teacher[pool]).slope
        reference, priors = logits[self._pool_sample(logits, language)], self.priors[language]
        slopes = slope * self._slope_factors(language, slope_sd)
        return _matched(slopes, priors, matrix, reference), reference

    def _flattening(self, language: int, logits: Floats) -> Floats | None:
        """The likeliest, under a log-normal prior and any labelled rows."""
        evidence, rows = self.evidence[language], self.rows
        if len(rows.classes) < 3 or (order := evidence.order) is None:
            return None
        expected = -self.fitted.middle_loss * evidence.remoteness
        known = rows.is_labelled & (rows.languages == language)
        if not known.any():
            return flattening(order, np.exp(expected))

        def log_posterior(departure: float) -> float:
            flat = flattened(logits[known], flattening(order, np.exp(expected + departure)))
            chances = fit_calibration(flat, rows.labels[known])(flat)
            return float((rows.labels[known] * np.log(chances + 1e-300)).sum() - departure**2 / 2)

        departure = max(np.linspace(-1.5, -expected, 8).tolist(), key=log_posterior)
        return flattening(order, np.exp(expected + departure))

    def _from_labels(
        self, language: int, logits: Floats, calibration: Calibration
    ) -> tuple[Posterior, Floats]:
        """Without a pool the labelled rows stand in, and nothing narrows the unknown offset."""
        reference = logits[self._sample(logits, self._known(language))]
        distance = self.target.distances[language]
        offsets = standard_normals(logits.shape[1]) * self.fitted.offset_sd * np.sqrt(distance)
        slopes = calibration.slope * self._slope_factors(language, self.fitted.slope_sd * distance)
        biases = calibration.bias + offsets
        priors = softmax(slopes[:, None, None] * reference + biases[:, None]).mean(1)
        return Posterior(slopes, biases, priors), reference

    def _slope_factors(self, language: int, between_domains: float) -> Floats:
        labels = max(self._balanced[self._known(language)].sum(), LEAST_ROWS)
        sd = np.hypot(between_domains, 3 / labels**0.5)  # the second is the fit's own error
        factors: Floats = np.exp(sd * standard_normals(1)[:, 0])
        return factors

    def _pool_sample(self, logits: Floats, language: int) -> Indices:
        # One text's repeats must not set the threshold, unless a stated prior counts them too.
        pool = self.rows.in_pool & (self.rows.languages == language)
        return self._sample(logits, pool, with_repeats=self.target.stated_prior is not None)

    def _known(self, language: int) -> Mask:
        """The rows with true labels in this language, or in any if only an encoder can read it."""
        own: Mask = self.rows.is_true & (self.rows.languages == language)
        return own if own.sum() >= LEAST_ROWS else self.rows.is_true

    def _pooled_priors(self) -> Floats:
        if not self.priors:
            return any_mix(len(self.rows.classes))
        sizes = [len(self.evidence[language].pool) for language in self.priors]
        pooled: Floats = np.average(list(self.priors.values()), 0, sizes)
        return pooled


def _matched(slopes: Floats, priors: Floats, matrix: Floats | None, pool: Floats) -> Posterior:
    """With the biases under which the pool's mean probabilities are each draw's mix."""
    scaled = slopes[:, None, None] * flattened(pool, matrix)
    return Posterior(slopes, match_prior(scaled, priors), priors, matrix)


def _checked(draws: Floats, classes: int) -> Floats:
    """Users write quantifiers too."""
    draws = np.atleast_2d(np.asarray(draws, float))
    if draws.ndim != 2 or draws.shape[1] != classes or not (draws >= 0).all() or not draws.any():
        raise DacomboError(f"a quantifier must give rows of {classes} shares, not {draws!r:.60}")
    draws = np.random.default_rng(0).permutation(np.resize(draws, (DRAWS, classes))).clip(1e-4)
    normalised: Floats = draws / draws.sum(1, keepdims=True)
    return normalised
