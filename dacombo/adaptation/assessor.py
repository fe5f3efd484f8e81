"""What held-out scores show: calibrations, estimates for the target, and whether to adapt."""

from dataclasses import dataclass, replace

import numpy as np

from dacombo.adaptation.mixture import SHARES, Mixture, belief_near, fit_mixture, open_belief
from dacombo.core.arrays import Floats
from dacombo.inference.assessment import Assessment, Estimates
from dacombo.training.calibration import accuracy, fit_calibration
from dacombo.training.training_set import TrainingSet

_MIN_POOL_TEXTS = 100
_MIN_CLASS_TEXTS = 20
_MIN_SEPARATION = 0.8  # in standard deviations: about 66% accuracy on even classes
_MIN_REACH = 0.5
_RANGE_DEVIATIONS = 1.645  # a 90% range
_UNMODELLED = 0.008  # such as wrong labels, which scores cannot show
_UNSEEN_SHIFT = 0.05  # how far accuracy moves between domains in ways that confidence misses
_UNRELATED = "the source's labels say too little about the target's texts"


@dataclass(frozen=True)
class Assessor:
    rows: TrainingSet
    stated_prior: Floats | None
    words_per_text: float
    adapting: bool

    def assess(self, scores: Floats, settled: Floats | None) -> tuple[Assessment, Floats | None]:
        """With it comes the posterior over the target's prior, if the calibration rests on one.

        `settled` is that posterior, if these logits may not revise it.
        """
        source, target = scores[self.rows.in_source], scores[self.rows.in_pool]
        plain = self._calibrate(source)
        if not len(target):
            return plain, None
        if obstacle := self._obstacle(source, target):
            estimates = self._rough_estimates(plain, source, target)
            note = obstacle if self.adapting else None
            return replace(plain, estimates=estimates, note=note), None
        mixture, posterior = self._estimate_prior(source, target, settled), None
        if self.adapting and mixture.separation >= _MIN_SEPARATION:
            plain, posterior = (
                replace(plain, target_calibration=mixture.calibration),
                mixture.belief,
            )
        elif self.adapting:
            plain = replace(plain, note=_UNRELATED)
        expected, error = mixture.accuracy(plain.target_calibration)
        estimates = self._estimates(expected, error, mixture.calibration(target))
        return replace(plain, estimates=estimates), posterior

    @property
    def _source_labels(self) -> Floats:
        return self.rows.weighted_labels[self.rows.in_source]

    def _calibrate(self, source: Floats) -> Assessment:
        labels, stated = self._source_labels, self.stated_prior
        calibration, prior = fit_calibration(source, labels), labels.sum(0) / labels.sum()
        return Assessment(
            accuracy(calibration(source), labels),
            calibration,
            calibration if stated is None else calibration.with_prior(prior, stated),
        )

    def _estimate_prior(self, source: Floats, target: Floats, settled: Floats | None) -> Mixture:
        labels, stated, belief = self._source_labels, self.stated_prior, settled
        if belief is None and stated is None:
            belief = open_belief(labels[:, 1].sum() / labels.sum())
        elif belief is None and stated is not None:
            belief = belief_near(stated[1], SHARES[1] - SHARES[0])
        assert belief is not None
        return fit_mixture(source, labels, target, belief, self.words_per_text, settled is not None)

    def _obstacle(self, source: Floats, target: Floats) -> str | None:
        members = self._source_labels.T > 0
        if len(members) > 2:
            return "adaptation is for two classes"
        if len(target) < _MIN_POOL_TEXTS:
            return f"the target has fewer than {_MIN_POOL_TEXTS} distinct texts"
        if members.sum(1).min() < _MIN_CLASS_TEXTS:
            return f"a source class has fewer than {_MIN_CLASS_TEXTS} distinct texts"
        first, second = (np.diff(source[rows]) for rows in members)
        if second.mean() - first.mean() <= _MIN_SEPARATION * (first.std() + second.std()) / 2:
            return "the model barely tells the source's own classes apart"
        return _UNRELATED if self._reach(source, target) < _MIN_REACH else None

    def _reach(self, source: Floats, target: Floats) -> float:
        """The target's spread over a source class's: near 0 if it all looks alike to the model."""
        if len(target) < _MIN_POOL_TEXTS:
            return 1.0
        within = np.mean([source[rows].std(0) for rows in self._source_labels.T > 0])
        return min(float(target.std(0).mean() / max(within, 1e-9)), 1.0)

    def _rough_estimates(self, plain: Assessment, source: Floats, target: Floats) -> Estimates:
        """Without a mixture, take the probabilities at their word, but not above the source's."""
        shares = plain.target_calibration(target)
        chance = 1 / shares.shape[1]
        ceiling = chance + (plain.source_accuracy - chance) * self._reach(source, target)
        error = np.hypot(_UNSEEN_SHIFT, 0.5 / len(source) ** 0.5)
        return self._estimates(min(float(shares.max(1).mean()), ceiling), error, shares)

    def _estimates(self, expected: float, error: float, shares: Floats) -> Estimates:
        sampling = np.sqrt(expected * (1 - expected) / len(shares))
        margin = _RANGE_DEVIATIONS * float(np.linalg.norm([error, sampling, _UNMODELLED]))
        stated = self.stated_prior
        mix = (
            np.average(shares, 0, self.rows.pool_counts[self.rows.in_pool])
            if stated is None
            else stated
        )
        return Estimates(
            expected, [max(expected - margin, 0), min(expected + margin, 1)], mix.tolist()
        )
