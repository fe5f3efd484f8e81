"""Quantification: the class mix of one language's pool, without its labels.

A quantifier takes `Evidence` and gives equally likely draws of the mix, (draws, classes). One that
has no notion of doubt gives a single draw.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dacombo.adaptation.hyperparameters import Hyperparameters, shipped
from dacombo.adaptation.mixture import Mixture
from dacombo.core.arrays import Floats, Indices, softmax
from dacombo.inference.calibration import DRAWS, TAILS

_ORDERED_VARIANCE = 0.75  # of the classes' mean logits, along a line that they count as lying on
_SAME_MIX_SD = 0.03  # how far two samples of one platform's reviews differ


@dataclass(frozen=True)
class Evidence:
    """Held-out logits of a network that has seen no pseudo-label, calibrated for even classes."""

    source: Floats  # (labelled rows, classes)
    labels: Floats  # (labelled rows, classes): weighted, so that the classes are even
    pool: Floats  # (pool rows, classes)
    distance: float  # between the two sides' distributions of words, from 0 to 1
    opinions: Floats | None = None  # (pool rows,): net opinion, if the classes are sentiments
    sides: tuple[float, ...] | None = None  # then each class's place on that scale
    source_mix: Floats | None = None  # before the classes were evened out
    starter_share: float = 0.0  # of the labels' weight

    @property
    def silence(self) -> float:
        """The share of the pool without an opinion word."""
        if self.opinions is None:  # a source's words cover a near domain, and soon fail beyond it
            return min(4 * self.distance**3, 1.0)
        return float(np.mean(self.opinions == 0))

    @property
    def remoteness(self) -> float:
        """From 0 to 1, how little of the pool the labels and the lexicon account for."""
        return (self.distance + self.silence) / 2

    def log_slope(self, fitted: Hyperparameters) -> tuple[float, float]:
        """The mean and the sd of the log of the pool's slope over the labelled rows'."""
        loss = fitted.slope_loss + fitted.remote_slope_loss * self.remoteness
        loss += fitted.starter_slope_loss * self.starter_share
        return -loss, fitted.slope_sd * self.remoteness

    @cached_property
    def order(self) -> Indices | None:
        """The classes along their scale, or along the line that their mean logits lie on."""
        if self.sides is not None:
            return np.argsort(self.sides)
        means = self.labels.T @ self.source / self.labels.sum(0).clip(1e-9)[:, None]
        means -= means.mean(1, keepdims=True)
        positions, lengths, _ = np.linalg.svd(means - means.mean(0))
        is_line = lengths[0] ** 2 >= _ORDERED_VARIANCE * (lengths**2).sum()
        return positions[:, 0].argsort() if is_line else None

    @cached_property
    def mixtures(self) -> list[Mixture]:
        """One along the order of the classes, or else one for each class against the rest."""
        if (order := self.order) is not None:
            source, pool = (of[:, order[-1]] - of[:, order[0]] for of in (self.source, self.pool))
            return [Mixture.fit(source, self.labels[:, order], pool)]
        return [
            Mixture.fit(
                _log_odds(self.source, one),
                np.column_stack([self.labels.sum(1) - members, members]),
                _log_odds(self.pool, one),
            )
            for one, members in enumerate(self.labels.T)
        ]


Quantifier = Callable[[Evidence], Floats]


@dataclass(frozen=True)
class JointModel:
    """The posterior of the mix, given the logits, an unknown offset in them, and opinion words."""

    hyperparameters: Hyperparameters = field(default_factory=shipped)

    def __call__(self, evidence: Evidence) -> Floats:
        drawn = [self._draw(mixture, evidence) for mixture in evidence.mixtures]
        if evidence.order is not None:
            priors = drawn[0][:, evidence.order.argsort()]
        else:
            rng = np.random.default_rng(0)
            priors = np.column_stack([rng.permutation(halves[:, 1]) for halves in drawn])
        return _on_simplex(priors)

    def _draw(self, mixture: Mixture, evidence: Evidence) -> Floats:
        log_posterior = self._log_prior(mixture.mixes, evidence) + self._logits(mixture, evidence)
        if evidence.opinions is not None and evidence.opinions.any():
            log_posterior += self._opinions(mixture.mixes, evidence.opinions)
        cumulative = softmax(log_posterior).cumsum()
        drawn: Floats = mixture.mixes[cumulative.searchsorted((np.arange(DRAWS) + 0.5) / DRAWS)]
        return drawn

    def _log_prior(self, mixes: Floats, evidence: Evidence) -> Floats:
        """Flat between the outer classes, but for a bump at the source's mix.

        Weak logits look like a pool full of middle classes, which is rare.
        """
        fitted, middle = self.hyperparameters, mixes[:, 1:-1]
        each = fitted.middle_rows * (
            fitted.middle_share + fitted.silent_middle_share * evidence.silence
        )
        # A Dirichlet for the middle classes and the outer two together, over an even grid.
        log_prior: Floats = (each - 1) * np.log(middle).sum(1)
        log_prior += (fitted.middle_rows - each - 2) * np.log(1 - middle.sum(1))
        if evidence.source_mix is not None and evidence.order is not None:
            gaps = abs(mixes - evidence.source_mix[evidence.order]).sum(1) / 2
            log_prior += np.log1p(fitted.same_mix_odds * np.exp(-((gaps / _SAME_MIX_SD) ** 2) / 2))
        return log_prior

    def _logits(self, mixture: Mixture, evidence: Evidence) -> Floats:
        """The log-likelihood of each mix, with the offset and the separation summed out."""
        fitted, distance = self.hyperparameters, evidence.distance
        offset_variance = fitted.offset_sd**2 * distance + mixture.sampling_variance
        log_slope, slope_sd = evidence.log_slope(fitted)
        slope_variance = slope_sd**2 + mixture.slope_variance
        misfit = mixture.misfit * min(fitted.shape_rows, len(evidence.pool))
        joint = (
            -misfit
            + _student(mixture.offsets**2 / offset_variance)
            - (mixture.log_slopes - log_slope) ** 2 / slope_variance / 2
        )
        likelihoods: Floats = np.log(np.exp(joint - joint.max()).sum(1) + 1e-300)
        return likelihoods

    def _opinions(self, mixes: Floats, opinions: Floats) -> Floats:
        """The log-likelihood of each mix, from the rows that have an opinion word."""
        fitted = self.hyperparameters
        values, counts = np.unique(opinions[opinions != 0].round(1), return_counts=True)
        sides = np.linspace(-0.5, 0.5, mixes.shape[1])
        ratios = np.exp(sides[:, None] * (fitted.opinion_slope * values + fitted.opinion_bias))
        rows = 1 / (1 / counts.sum() + 1 / fitted.opinion_rows)
        # They tell the outer classes apart, and say nothing of how many rows lie between.
        ratios[1:-1] = 0
        outer = mixes[:, [0, -1]].sum(1, keepdims=True)
        likelihoods = rows * np.log(mixes @ ratios / outer) @ counts / counts.sum()
        return _student(2 * (likelihoods.max() - likelihoods))


def expectation_maximisation(evidence: Evidence) -> Floats:
    """Saerens, Latinne and Decaestecker 2002. It takes any offset for a change of mix."""
    prior = np.ones(evidence.pool.shape[1])
    for _ in range(200):
        prior = softmax(evidence.pool + np.log(prior + 1e-12)).mean(0)
    return _on_simplex(prior[None])


def black_box_shift(evidence: Evidence) -> Floats:
    """BBSE (Lipton, Wang and Smola 2018): predicted shares, through the inverse confusion."""
    one_hot, labels = np.eye(evidence.pool.shape[1]), evidence.labels
    confusion = one_hot[evidence.source.argmax(1)].T @ labels / labels.sum(0).clip(1e-9)
    predicted = one_hot[evidence.pool.argmax(1)].mean(0)
    return _on_simplex(np.linalg.lstsq(confusion, predicted)[0][None])


def quantifier_named(name: str | Quantifier) -> Quantifier:
    named: dict[str, Quantifier] = {
        "joint": JointModel(),
        "em": expectation_maximisation,
        "bbse": black_box_shift,
    }
    return named[name] if isinstance(name, str) else name


def _student(squares: Floats) -> Floats:
    """The log density, but for a constant, at these squares of standardised deviations."""
    densities: Floats = -(TAILS + 1) / 2 * np.log1p(squares / TAILS)
    return densities


def _log_odds(logits: Floats, one: int) -> Floats:
    rest = np.delete(logits, one, 1)
    odds: Floats = logits[:, one] - np.logaddexp.reduce(rest, 1) + np.log(rest.shape[1])
    return odds


def _on_simplex(shares: Floats) -> Floats:
    """No class is ruled out."""
    shares = shares.clip(0.02 / shares.shape[-1])
    normalised: Floats = shares / shares.sum(-1, keepdims=True)
    return normalised
