import gzip
import json
from pathlib import Path
from statistics import mean

import pytest
from helpers import metrics_of, read_csv

from dacombo import ComboClassifier

EXPORTS = [
    "Books_small.json",
    "Electronics_small.json",
    "amazon.ft.txt",
    "amazon_cells_labelled.txt",
    "imdb_labelled.txt",
    "yelp_labelled.txt",
]


@pytest.fixture
def exports(real_data):
    if not Path(real_data, "exports").is_dir():
        pytest.skip("no exports/ in DACOMBO_DATA")
    return Path(real_data, "exports")


@pytest.mark.parametrize(("language", "floor", "error"), [("en", 0.9, 0.015), ("ja", 0.865, 0.03)])
def test_webis_six_pair_mean(cli, real_data, language, floor, error):
    cli("train", "--pair", "all", "--language", language, "--data", real_data)
    runs = [metrics_of(folder) for folder in Path("runs").iterdir()]
    assert mean(run["target_accuracy"] for run in runs) >= floor
    assert (
        mean(abs(run["estimated_target_accuracy"] - run["target_accuracy"]) for run in runs)
        <= error
    )
    assert mean(run["target"]["calibration_error"] for run in runs) <= 0.025


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_has_its_thousand_rows_accounted_for(cli, exports, name):
    file = exports / name
    cli("train", "--source", file, "--target", file.with_name(EXPORTS[1]), "--out", "run")
    cli("predict", "run", file, "--output", "scored.csv")
    assert [account["read"] for account in metrics_of("run")["files"]] == [1000] * 3
    assert len(read_csv("scored.csv")) == 1000


def test_two_mostly_positive_exports_stay_mostly_positive(cli, exports):
    source, target = (exports / name for name in EXPORTS[:2])
    cli("train", "--source", source, "--target", target, "--out", "run")
    run = metrics_of("run")
    assert run["target_prior"][1] > 0.75
    assert run["target_accuracy"] > run["baseline"]["target"]["accuracy"] - 0.02


def test_an_unlike_pair_beats_not_adapting_and_its_ranges_hold(real_data):
    if not Path(real_data, "wild").is_dir():
        pytest.skip("no wild/ in DACOMBO_DATA")

    def read(name):
        with gzip.open(Path(real_data, "wild", f"en_{name}.jsonl.gz")) as file:
            rows = [row for row in map(json.loads, file) if row["label"] != "neutral"][:1500]
        return [row["text"] for row in rows], [row["label"] for row in rows]

    source, (pool, truth) = read("airline_reviews"), read("alexa")
    model, plain = (ComboClassifier(adapt=adapt).fit(*source, pool) for adapt in (True, False))
    low, high = model.estimated_target_accuracy_range_
    assert max(low, plain.score(pool, truth), 0.9) < model.score(pool, truth) < high
    low, high = model.target_prior_range_[1]
    assert low < truth.count("positive") / len(truth) < high
