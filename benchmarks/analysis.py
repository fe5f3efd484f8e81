"""Changes, topics, what rose and drift: the figures in docs/monthly.md. No model sees a label."""

import csv
import gzip
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import print_table, recombined, run_sections
from trials import wild

import dacombo
from dacombo.analysis.findings import Findings
from dacombo.analysis.sources import Lists
from dacombo.knowledge.folders import word_lists

POOL = 1500  # a model adapts to a file's first rows, and is tried on the others
TRIALS = 200
CHANGE_FILES = ("en_apps", "en_airline_tweets", "fr_apps", "ru_pickup_points", "zh_takeaway")
REASON_FILES = ("en_by_airline", "en_restaurant_reasons", "en_course_reasons")
# Model-written. The wordings of each share one word, which the file seldom or never has.
COMPLAINTS = {
    "en_airline_tweets": (
        "coupon",
        "my coupon was rejected at checkout again",
        "why is the coupon not working",
        "you sent me coupons that had already expired",
        "tried three times and the coupon code still fails",
        "nobody will honour the coupon you promised",
    ),
    "en_apps": (
        "fingerprint",
        "fingerprint login stopped working",
        "it will not accept my fingerprint any more",
        "since yesterday the fingerprint unlock fails every time",
        "keeps asking for fingerprints and then closes",
        "cannot get past the fingerprint screen",
    ),
    "fr_apps": (
        "empreinte",
        "la connexion par empreinte ne marche plus",
        "mon empreinte est refusée à chaque fois",
        "impossible de déverrouiller avec l'empreinte depuis hier",
        "le lecteur d'empreintes plante sans arrêt",
        "bloqué sur l'écran de l'empreinte digitale",
    ),
    "ru_pickup_points": (
        "домофон",
        "домофон не работает, невозможно войти",
        "никто не отвечает по домофону",
        "полчаса стоял у сломанного домофона",
        "опять сломался домофон",
        "из-за домофона не смог забрать посылку",
    ),
    "zh_takeaway": (
        "封条",
        "封条被人撕开了",
        "袋子上没有封条，不敢吃",
        "收到的时候封条是断的",
        "为什么封条又破了",
        "封条都没贴就送来了",
    ),
}


@cache
def _model(domain, rows=POOL):
    pool = wild(domain, 0, rows, classes=3)[0]
    return dacombo.ComboClassifier(device="cpu").fit(*dacombo.starter(), target_texts=pool)


def _month(rng, texts, labels, rows, share):
    """Independent rows, each negative with this chance."""
    negatives = rng.binomial(rows, share)
    drawn = np.r_[
        rng.choice(np.flatnonzero(labels == "negative"), negatives),
        rng.choice(np.flatnonzero(labels == "positive"), rows - negatives),
    ]
    return [texts[row] for row in drawn]


def changes():
    def trials(domain, after):
        """Each trial is a group, as a group's figures do not depend on the others."""
        rng, data = np.random.default_rng(0), wild(domain, POOL, None)
        texts = [
            text
            for _ in range(TRIALS)
            for share in (0.15, after)
            for text in _month(rng, *data, 1000, share)
        ]
        months = np.arange(len(texts)) // 1000
        found = _model(domain).shares(texts, by=months // 2, period=months % 2)
        later = [row for row in found if row["period"] and row["class"] == "negative"]
        return np.array([[of["change"], of["change_low"], of["change_high"]] for of in later]).T

    def row(domain):
        change, low, high = trials(domain, 0.23)
        _, same_low, same_high = trials(domain, 0.15)
        figures = (
            np.mean(low > 0),
            np.mean((same_low > 0) | (same_high < 0)),
            np.mean((low <= 0.08) & (high >= 0.08)),
        )
        return [domain, *(f"{100 * of:.0f}" for of in figures), f"{100 * change.mean():.1f}"]

    header = ["", "15% to 23% called", "no change called", "range covers", "mean change"]
    title = f"Two months of 1,000 rows, {TRIALS} trials, in percent"
    print_table(title, header, map(row, CHANGE_FILES))


def _matched_reasons(phrases, rows):
    """Of the reasons, those that half of a phrase's rows have. A row has it word for word."""
    matched = set()
    for phrase in phrases:
        pattern = re.compile(rf"\b{re.escape(phrase)}\b", re.IGNORECASE)
        reasons = Counter(row["topic"] for row in rows if pattern.search(row["text"]))
        matched |= {reason for reason, count in reasons.items() if 2 * count >= reasons.total()}
    return matched


def _commonest_phrases(texts):
    function_words, counts = set(word_lists("en")["function words"]), Counter()
    for text in texts:
        words = re.findall(r"[a-z']{2,}", text.lower())
        phrases = [(word,) for word in words] + list(pairwise(words))
        counts.update(sorted({" ".join(of) for of in phrases if function_words.isdisjoint(of)}))
    return [phrase for phrase, _ in counts.most_common(10)]


def topics():
    def row(domain):
        with gzip.open(Path(os.environ["DACOMBO_DATA"], "wild", f"{domain}.jsonl.gz")) as file:
            rows = list(map(json.loads, file))
        texts, model = [row["text"] for row in rows], _model(domain, len(rows))
        negatives = [row for row in rows if row["label"] == "negative" and row["topic"]]
        ours = [topic["topic"] for topic in model.topics(texts)]
        commonest = _commonest_phrases(np.array(texts)[model.predict(texts) == "negative"])
        matches = (len(_matched_reasons(of, negatives)) for of in (ours, commonest))
        return [domain, len({row["topic"] for row in negatives}), *matches, ", ".join(ours)]

    header = ["", "reasons", "dacombo", "the commonest words and pairs", "dacombo's ten"]
    print_table("People's reasons that ten topics match", header, map(row, REASON_FILES))


def rising(trials=60):
    def risen(domain, texts):
        found = _model(domain).topics(texts, period=np.arange(len(texts)) // 800)
        return [topic["topic"].lower() for topic in found if topic["rising"]]

    def row(domain):
        keyword, *wordings = COMPLAINTS[domain]
        rng, texts = np.random.default_rng(0), wild(domain, POOL, None, classes=3)[0]
        named = false_alarms = 0
        for _ in range(trials):
            drawn = [texts[row] for row in rng.permutation(len(texts))[:1600]]
            false_alarms += bool(risen(domain, drawn))
            drawn[-20:] = rng.choice(wordings, 20).tolist()
            named += any(keyword in topic for topic in risen(domain, drawn))
        negative = np.mean(_model(domain).predict(wordings) == "negative")
        return [
            domain,
            *(f"{100 * of:.0f}" for of in (named / trials, false_alarms / trials, negative)),
        ]

    header = [
        "",
        "20 new complaints named",
        "random halves name anything",
        "wordings read as negative",
    ]
    print_table(
        f"Two months of 800 rows, {trials} trials, in percent", header, map(row, COMPLAINTS)
    )


def drift():
    english = ["en_apps", "en_airline_tweets", "en_hotels", "en_opentable", "en_steam"]
    pairs = {domain: [other for other in english if other != domain] for domain in english}
    pairs |= {"fr_apps": ["fr_tweets"], "ru_pickup_points": ["ru_telecom_tweets"]}
    pairs |= {"zh_takeaway": ["zh_amazon"]}

    def told(domain, files):
        found = (Findings(_model(domain).model_, Lists(texts, None, None)) for texts in files)
        return f"{sum(bool(of.drift) for of in found)} of {len(files)}"

    def row(domain):
        texts, labels = wild(domain, POOL, None)
        alike = [texts[start::4] for start in range(4)]
        one_class = [np.array(texts)[labels == label][:500] for label in ("negative", "positive")]
        unlike = [wild(other, 0, 500)[0] for other in pairs[domain]]
        return [domain, *(told(domain, files) for files in (alike, one_class, unlike))]

    header = ["", "new rows of the domain", "of one class only", "another domain's"]
    print_table("Files of about 500 rows that are said to have drifted", header, map(row, pairs))


def _cost(*arguments):
    """Seconds of processor time and megabytes. A small parent keeps ours out of the peak."""
    script = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)"""
    command = [sys.executable, "-c", script, sys.executable, "-m", "dacombo", *map(str, arguments)]
    return [float(figure) for figure in subprocess.check_output(command).split()]


def _write(path, texts, groups):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = (
            [at % groups, f"2024-{1 + at // groups % 2:02}-15", of] for at, of in enumerate(texts)
        )
        csv.writer(file).writerows([["group", "day", "text"], *rows])


def speed():
    monthly = ["--by", "day", "--period", "month"]

    def rows(folder):
        run, file, out = folder / "run", folder / "in.csv", ["--output", folder / "out.csv"]
        for domain in ("en_airline_tweets", "en_airline_reviews", "zh_takeaway"):
            _model(domain).save(run)
            texts = recombined(wild(domain, 0, None)[0], 100_000, "x")
            _write(file, (" ".join(text.split("\n")[1:]) for text in texts), 5000)
            yield f"{domain}: predict", _cost("predict", run, file, *out)
            yield f"{domain}: topics by month", _cost("topics", run, file, *monthly, *out)
            if domain == "en_airline_tweets":
                flags = ["--by", "group", *monthly, *out]
                yield "shares, 5,000 groups by 2 months", _cost("shares", run, file, *flags)

        texts = wild("en_airline_tweets", 0, 2000)[0]
        labels = np.arange(len(texts)) % 50
        named = [f"{text} kind{label}" for text, label in zip(texts, labels, strict=True)]
        dacombo.ComboClassifier(views=["bow"], adapt=False).fit(named, labels).save(run)
        _write(file, named * 50, 100)
        yield "shares, 50 classes, 100 groups", _cost("shares", run, file, "--by", "group", *out)

    with tempfile.TemporaryDirectory() as folder:
        table = ([name, f"{cost[0]:.1f}", f"{cost[1]:.0f}"] for name, cost in rows(Path(folder)))
        print_table("100,000 rows", ["", "processor seconds", "peak MB"], table)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = (changes, topics, rising, drift, speed)
    run_sections(__doc__, {section.__name__: section for section in sections})
