"""Fit adaptation's hyperparameters, in some five minutes: python benchmarks/hyperparameters.py

It writes those that ship, and left_out.json: the same fit without each fifth of the target domains,
which the other benchmarks score those domains with. No test row is read.
"""

import json
from dataclasses import asdict, replace
from functools import partial

import groups
import numpy as np
import trials
from common import print_table
from scipy.optimize import least_squares, minimize
from trials import DEFAULT, Disturbed, amazon, family, in_parallel

from dacombo import pipeline
from dacombo.adaptation import hyperparameters
from dacombo.adaptation.estimates import accuracy_range
from dacombo.adaptation.hyperparameters import Hyperparameters
from dacombo.adaptation.quantifiers import JointModel
from dacombo.inference.calibration import flattening
from dacombo.runs.scores import one_hot
from dacombo.training.calibration import fit_calibration
from dacombo.training.training_set import TrainingSet

FOLDS = 5
WITH_KNOWLEDGE = [
    *trials.TWO_CLASSES[::2],
    *trials.NO_SOURCE,
    *trials.MORE_ENGLISH,
    *trials.OTHER_LANGUAGES,
    *trials.OTHER_TARGETS,
    *trials.THREE_CLASSES[::2],
    *trials.with_neutral(trials.NO_SOURCE + trials.MORE_ENGLISH + trials.OTHER_TARGETS[::2]),
    *amazon("webis", "en")[::2],
    *amazon("webis", "ja")[::2],
    *amazon("webis", "en", 0.15)[1::3],
    *amazon("webis", "ja", 0.85)[1::3],
    *amazon("blitzer", "en")[::3],
    *(Disturbed(pair, "symptoms") for pair in trials.NO_SOURCE[:2]),
]
# These stand for other tasks, and for languages that are not shipped.
WITHOUT = [
    *trials.TWO_CLASSES[1::3],
    *trials.OTHER_LANGUAGES[::2],
    *amazon("webis", "en")[1::2],
    *amazon("webis", "ja")[1::2],
]
CASES = [(pair, True) for pair in WITH_KNOWLEDGE] + [(pair, False) for pair in WITHOUT]
QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
QUANTILE_WEIGHTS = 1 / np.sqrt(QUANTILES * (1 - QUANTILES))


# Where the search starts, whichever domains are left out.
START = {
    "offset_sd": 0.65,
    "shape_rows": 100,
    "opinion_slope": 6,
    "opinion_bias": -0.7,
    "opinion_rows": 70,
    "same_mix_odds": 2,
    "middle_share": 0.1,
    "silent_middle_share": 0.3,
    "middle_rows": 10,
}
GROUP_SDS = [[mix, offset] for mix in (0.2, 0.3, 0.4) for offset in (0.08, 0.11, 0.15, 0.2)]
GROUP_CASES = [
    *groups.natural(100, draws=3),
    *groups.by_mix(100, trials.NO_SOURCE + trials.OTHER_TARGETS[::6]),
]


def observe(case):
    """What the model is shown of a pair's main language, and the truth that it should find."""
    pair, starter = case
    (texts, labels), (pool, pool_labels), (test, truth) = pair.data(tuning=True)
    settings = replace(DEFAULT, starter=starter)
    corpus = pipeline.prepare(TrainingSet.of(texts, labels.tolist(), pool), settings)
    trained = pipeline.train(corpus, settings)
    model, by_language = trained.model, trained.assessor.evidence
    main = max(by_language, key=lambda language: len(by_language[language].pool))
    evidence, scored = by_language[main], model.score(test)
    in_pool, in_test = model.score(pool).languages == main, scored.languages == main
    logits, truth = scored.logits[in_test], one_hot(truth[in_test], model.classes)

    def calibrated(log_kept):
        flat = logits @ flattening(evidence.order, np.exp(log_kept))
        calibration = fit_calibration(flat, truth)
        return (truth * np.log(calibration(flat))).sum(), calibration.slope, log_kept

    _, slope, log_kept = max(map(calibrated, np.linspace(-4, 0, 17) if logits[0, 2:].size else [0]))
    return {
        "family": family(pair),
        "evidence": replace(evidence),
        "mix": one_hot(pool_labels[in_pool], model.classes).mean(0),
        "log_slope": np.log(slope / trained.assessor.labelled_slope(main, trained.held_out_logits)),
        "log_kept": log_kept,
        "accuracy": np.mean(model.calibrate(scored)[in_test].argmax(1) == truth.argmax(1)),
        "test_rows": len(truth),
        "domain": model.assessment.domains[main],
    }


def observe_groups(case):
    """The interval score of its groups' ranges, and their error, under each pair of sds."""
    found, scores = groups.scored_groups(case, tuning=True, settings=DEFAULT), []
    for sds in GROUP_SDS:
        results = groups.group_errors(found, sds)
        scores.append(
            np.mean([of["error"] + of["half_width"] + 10 * of["outside"] for of in results])
        )
    return {"family": found["family"], "by_mix": isinstance(case, groups.ByMix), "scores": scores}


def fit_slopes(observed):
    """By robust regression. The sd is such that a 90% range holds 90% of the pairs."""
    remoteness, starter = (
        np.array([getattr(of["evidence"], name) for of in observed])
        for name in ("remoteness", "starter_share")
    )
    log_slopes = np.array([of["log_slope"] for of in observed])

    def errors(losses):
        return (log_slopes + losses[0] + losses[1] * remoteness + losses[2] * starter) / remoteness

    losses = least_squares(errors, np.zeros(3), loss="soft_l1", f_scale=0.5).x
    ordered = [of for of in observed if len(of["mix"]) > 2]
    return {
        **dict(zip(("slope_loss", "remote_slope_loss", "starter_slope_loss"), losses, strict=True)),
        "slope_sd": np.quantile(abs(errors(losses)), 0.9) / 1.645,
        "middle_loss": np.median([-of["log_kept"] / of["evidence"].remoteness for of in ordered]),
    }


def fit_accuracy_sd(observed):
    """The least at which accuracy's range holds 95% of the pairs, as new domains cost some."""
    tried, covered = np.arange(0, 2, 0.05), []
    for of in observed:
        domain = of["domain"]
        decided = domain.decision(domain.reference).argmax(1)
        draws = domain.posterior(domain.reference)[:, np.arange(len(decided)), decided].mean(1)
        ranges = (
            accuracy_range(draws, of["test_rows"], sd * of["evidence"].remoteness) for sd in tried
        )
        covered.append([low <= of["accuracy"] <= high for low, high in ranges])
    return tried[np.mean(covered, 0).searchsorted(0.95)]


def quantile_loss(fitted, observed):
    """A proper score: it is least for quantiles that hold the truth as often as they say."""
    losses, quantiles = [], QUANTILES[:, None]
    for of in observed:
        draws = np.sort(JointModel(fitted)(of["evidence"]), 0)
        # The mean of a few neighbouring draws moves smoothly with the hyperparameters.
        errors = of["mix"] - draws[(len(draws) * quantiles).astype(int) + np.arange(-3, 3)].mean(1)
        losses.append(QUANTILE_WEIGHTS @ np.maximum(quantiles * errors, (quantiles - 1) * errors))
    return 100 * np.mean([loss.mean() for loss in losses])


def fit(observed, observed_groups, left_out):
    observed = [of for of in observed if of["family"] not in left_out]
    kept = [of for of in observed_groups if of["family"] not in left_out]
    # Both kinds of group count alike, however many cases each has.
    by_kind = ([of["scores"] for of in kept if of["by_mix"] == kind] for kind in (False, True))
    scores = sum(np.mean(of_kind, 0) for of_kind in by_kind)
    mix_sd, offset_sd = GROUP_SDS[scores.argmin()]
    known = fit_slopes(observed) | {"group_mix_sd": mix_sd, "group_offset_sd": offset_sd}
    known["accuracy_sd"] = fit_accuracy_sd(observed)

    def at(logs):
        values = np.array(list(START.values())) * np.exp(logs)
        return Hyperparameters(**known, **dict(zip(START, values, strict=True)))

    def loss(logs):  # the slight pull keeps what the data says little of near its start
        return quantile_loss(at(logs), observed) + 0.01 * logs @ logs

    simplex = np.r_[np.zeros((1, len(START))), 0.4 * np.eye(len(START))]
    options = {"initial_simplex": simplex, "maxfev": 200}
    best = minimize(loss, simplex[0], method="Nelder-Mead", options=options).x
    return {name: float(f"{value:.3g}") for name, value in asdict(at(best)).items()}


def main():
    observed, observed_groups = (
        in_parallel(observe, CASES),
        in_parallel(observe_groups, GROUP_CASES),
    )
    amazons = amazon("webis", "en") + amazon("webis", "ja") + amazon("blitzer", "en")
    families = sorted({of["family"] for of in observed} | set(map(family, amazons)))
    folds = [families[at::FOLDS] for at in range(FOLDS)]
    shipped, *others = in_parallel(partial(fit, observed, observed_groups), [[], *folds])
    hyperparameters.FILE.write_text(json.dumps(shipped, indent=1) + "\n")
    fits = [{"left_out": fold, "fitted": of} for fold, of in zip(folds, others, strict=True)]
    trials.LEFT_OUT.write_text(json.dumps(fits, indent=1) + "\n")
    rows = ([name, value, *(of[name] for of in others)] for name, value in shipped.items())
    print_table("Hyperparameters", ["", "shipped", *(f"fold {at}" for at in range(FOLDS))], rows)


if __name__ == "__main__":
    main()
