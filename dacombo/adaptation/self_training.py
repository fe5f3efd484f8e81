"""Rounds of: score held-out rows, estimate the target's mix, and relabel its confident rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dacombo.adaptation.calibration import Calibration, Floats
from dacombo.adaptation.folds import Learner
from dacombo.adaptation.mixture import SHARES, Mixture, belief_near, fit_mixture, open_belief
from dacombo.network.layers import Network

MIN_POOL_TEXTS = 100
MIN_CLASS_TEXTS = 20
_MIN_SEPARATION = 0.8  # in standard deviations: about 66% accuracy on even classes
_PSEUDO_LABEL_WEIGHT = 1.5
_RANGE_DEVIATIONS = 1.645  # a 90% range
_UNSEEN_SHIFT = 0.05  # how far accuracy moves between domains in ways that confidence misses


@dataclass(frozen=True)
class Pool:
    """The target's distinct texts. One that the source has too points at the source's row."""

    rows: NDArray[np.intp]
    repeats: NDArray[np.intp]


@dataclass(frozen=True)
class Estimates:
    """What the unlabelled text says of the target."""

    accuracy: float
    accuracy_range: list[float]
    class_mix: list[float]


@dataclass(frozen=True)
class Round:
    """What held-out scores show of a network trained on the source and `pool_mass`."""

    number: int
    pool_mass: Floats | None
    network: Network  # one fold's
    scores: Floats
    source_accuracy: float
    source_calibration: Calibration
    target_calibration: Calibration
    estimates: Estimates | None = None
    mixture: Mixture | None = None
    note: str | None = None  # why less was done than was asked for

    def target_probabilities(self, first_row: int) -> Floats:
        return self.target_calibration(self.scores[first_row:])


class Adapter:
    def __init__(self, learner: Learner, pool: Pool, stated_mix: Floats | None) -> None:
        self.learner, self.pool, self.stated_mix = learner, pool, stated_mix
        self.source_rows = len(learner.source_mass)
        totals = learner.source_mass.sum(0)
        self.source_mix = totals / totals.sum()

    def run(self, observer: Callable[[Round], None], teacher: Round | None = None) -> Round:
        """Adapt, and return the round that the final network is to repeat on all rows."""
        settings = self.learner.settings
        if teacher:
            taught = teacher.mixture and teacher.mixture.belief
            observer(last := self._round(0, self._soft_labels(teacher), taught))
            return last
        observer(first := self._round(0, None, None))
        last = first
        if settings.adapt and first.mixture and not first.note:
            # Later scores are sharper but partly of our own making, so the first still counts.
            belief = np.sqrt(first.mixture.belief)
            for number in range(1, settings.rounds + 1):
                observer(last := self._round(number, self._confident_labels(last), belief))
        return last

    def _confident_labels(self, last: Round) -> Floats:
        shares = last.target_probabilities(self.source_rows)
        weights = _PSEUDO_LABEL_WEIGHT * np.diff(shares) ** 2
        mass: Floats = np.eye(2)[shares.argmax(1)] * weights
        return mass

    def _soft_labels(self, teacher: Round) -> Floats:
        return _PSEUDO_LABEL_WEIGHT * teacher.target_probabilities(self.source_rows)

    def _round(self, number: int, pool_mass: Floats | None, belief: Floats | None) -> Round:
        scores, network = self.learner.held_out_scores(pool_mass)
        source, mass = scores[: self.source_rows], self.learner.source_mass
        calibration = Calibration.fit(source, mass)
        hits = np.take_along_axis(mass, calibration(source).argmax(1)[:, None], 1)
        stated = self.stated_mix
        plain = Round(
            number,
            pool_mass,
            network,
            scores,
            float(hits.sum() / mass.sum()),
            calibration,
            calibration if stated is None else calibration.remixed(self.source_mix, stated),
        )
        if not len(self.pool.rows):
            return plain
        target, adapting = scores[self.pool.rows], self.learner.settings.adapt
        if obstacle := self._obstacle(source):
            return replace(
                plain, estimates=self._rough_estimates(plain), note=obstacle if adapting else None
            )
        if stated is not None:
            belief = belief_near(stated[1], SHARES[1] - SHARES[0])
        elif belief is None:
            belief = open_belief(self.source_mix[1])
        mixture = fit_mixture(source, mass, target, belief, self_trained=pool_mass is not None)
        note = None
        if adapting and mixture.separation < _MIN_SEPARATION:
            note = "the source's labels say too little about the target's texts"
        calibration = mixture.calibration if adapting and not note else plain.target_calibration
        estimates = self._estimates(*mixture.accuracy(calibration), mixture.calibration(target))
        return replace(
            plain, target_calibration=calibration, estimates=estimates, mixture=mixture, note=note
        )

    def _obstacle(self, source_scores: Floats) -> str | None:
        members = self.learner.source_mass.T > 0
        if len(members) > 2:
            return "adaptation is for two classes"
        if len(self.pool.rows) < MIN_POOL_TEXTS:
            return f"the target has fewer than {MIN_POOL_TEXTS} distinct texts"
        if members.sum(1).min() < MIN_CLASS_TEXTS:
            return f"a source class has fewer than {MIN_CLASS_TEXTS} distinct texts"
        first, second = (np.diff(source_scores[rows]) for rows in members)
        if second.mean() - first.mean() <= _MIN_SEPARATION * (first.std() + second.std()) / 2:
            return "the model barely tells the source's own classes apart"
        return None

    def _rough_estimates(self, plain: Round) -> Estimates:
        """Without a mixture, take the probabilities at their word, but not above the source's."""
        shares = plain.target_calibration(plain.scores[self.pool.rows])
        accuracy = min(float(shares.max(1).mean()), plain.source_accuracy)
        return self._estimates(
            accuracy, np.hypot(_UNSEEN_SHIFT, 0.5 / self.source_rows**0.5), shares
        )

    def _estimates(self, accuracy: float, doubt: float, shares: Floats) -> Estimates:
        sampling = np.sqrt(accuracy * (1 - accuracy) / len(shares))
        margin = _RANGE_DEVIATIONS * float(np.hypot(doubt, sampling))
        mix = (
            np.average(shares, 0, self.pool.repeats) if self.stated_mix is None else self.stated_mix
        )
        return Estimates(
            accuracy, [max(accuracy - margin, 0), min(accuracy + margin, 1)], mix.tolist()
        )
