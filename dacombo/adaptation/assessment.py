"""What held-out scores show: calibrations, estimates for the target, and whether to adapt."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dacombo.adaptation.mixture import SHARES, belief_near, fit_mixture, open_belief
from dacombo.training.calibration import Calibration, Floats, accuracy

_MIN_POOL_TEXTS = 100
_MIN_CLASS_TEXTS = 20
_MIN_SEPARATION = 0.8  # in standard deviations: about 66% accuracy on even classes
_MIN_REACH = 0.5
_RANGE_DEVIATIONS = 1.645  # a 90% range
_UNMODELLED = 0.008  # such as wrong labels, which scores cannot show
_UNSEEN_SHIFT = 0.05  # how far accuracy moves between domains in ways that confidence misses
_UNRELATED = "the source's labels say too little about the target's texts"


@dataclass(frozen=True)
class Pool:
    """The target's distinct texts. One that the source has too points at the source's row."""

    rows: NDArray[np.intp]
    repeats: NDArray[np.intp]
    words_per_text: float  # the median in the source or the target, whichever is shorter


@dataclass(frozen=True)
class Estimates:
    """What the unlabelled text says of the target."""

    accuracy: float
    accuracy_range: list[float]
    class_mix: list[float]


@dataclass(frozen=True)
class Assessment:
    source_accuracy: float
    source_calibration: Calibration
    target_calibration: Calibration
    estimates: Estimates | None = None
    belief: Floats | None = None  # about the target's mix, if the calibration rests on one
    note: str | None = None  # why less was done than was asked for

    @property
    def is_adapted(self) -> bool:
        return self.belief is not None


@dataclass(frozen=True)
class Assessor:
    source_mass: Floats
    pool: Pool
    stated_mix: Floats | None
    adapting: bool

    def assess(self, scores: Floats, settled_belief: Floats | None) -> Assessment:
        """`settled_belief` is about the mix, if these scores may not revise it."""
        mass, stated = self.source_mass, self.stated_mix
        source, target = scores[: len(mass)], scores[self.pool.rows]
        source_mix = mass.sum(0) / mass.sum()
        calibration = Calibration.fit(source, mass)
        plain = Assessment(
            accuracy(calibration(source), mass),
            calibration,
            calibration if stated is None else calibration.remixed(source_mix, stated),
        )
        if not len(target):
            return plain
        if obstacle := self._obstacle(source, target):
            estimates = self._rough_estimates(plain, source, target)
            return replace(plain, estimates=estimates, note=obstacle if self.adapting else None)

        belief = settled_belief
        if belief is None:
            spread = SHARES[1] - SHARES[0]
            belief = (
                open_belief(source_mix[1]) if stated is None else belief_near(stated[1], spread)
            )
        mixture = fit_mixture(
            source, mass, target, belief, self.pool.words_per_text, settled_belief is not None
        )
        if self.adapting and mixture.separation >= _MIN_SEPARATION:
            plain = replace(plain, target_calibration=mixture.calibration, belief=mixture.belief)
        elif self.adapting:
            plain = replace(plain, note=_UNRELATED)
        expected, doubt = mixture.accuracy(plain.target_calibration)
        return replace(
            plain, estimates=self._estimates(expected, doubt, mixture.calibration(target))
        )

    def _obstacle(self, source: Floats, target: Floats) -> str | None:
        members = self.source_mass.T > 0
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
        within = np.mean([source[rows].std(0) for rows in self.source_mass.T > 0])
        return min(float(target.std(0).mean() / max(within, 1e-9)), 1.0)

    def _rough_estimates(self, plain: Assessment, source: Floats, target: Floats) -> Estimates:
        """Without a mixture, take the probabilities at their word, but not above the source's."""
        shares = plain.target_calibration(target)
        chance = 1 / shares.shape[1]
        ceiling = chance + (plain.source_accuracy - chance) * self._reach(source, target)
        doubt = np.hypot(_UNSEEN_SHIFT, 0.5 / len(source) ** 0.5)
        return self._estimates(min(float(shares.max(1).mean()), ceiling), doubt, shares)

    def _estimates(self, expected: float, doubt: float, shares: Floats) -> Estimates:
        sampling = np.sqrt(expected * (1 - expected) / len(shares))
        margin = _RANGE_DEVIATIONS * float(np.linalg.norm([doubt, sampling, _UNMODELLED]))
        stated = self.stated_mix
        mix = np.average(shares, 0, self.pool.repeats) if stated is None else stated
        return Estimates(
            expected, [max(expected - margin, 0), min(expected + margin, 1)], mix.tolist()
        )
