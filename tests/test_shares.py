import csv
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, sample, shifted_reviews, write_rows
from hypothesis import given
from hypothesis import strategies as st

import dacombo
from dacombo.inference.assessment import Domain
from dacombo.inference.calibration import Posterior
from dacombo.inference.groups import GroupModel
from dacombo.tables import dates


def shares_of(cli, run, rows, *flags):
    printed = cli("shares", run, write_rows("in.csv", [["when", "text"], *rows]), *flags)
    return list(csv.DictReader(printed.out.splitlines())), printed.err


def days(written, date_format=None):
    plain = [dates.day_as_written(value, date_format) for value in written]
    return list(map(dates.read_days(plain, "it").get, plain))


@pytest.mark.parametrize("offset_sd", [0, 0.2])
def test_groups_drawn_from_the_model_are_covered_as_often_as_the_ranges_say(offset_sd):
    rng, covered = np.random.default_rng(0), []

    def logits(truth, offset=0.0):
        odds = rng.normal(4 * truth - 2 + 2 * offset, 2)  # exact log-likelihood ratios
        return np.stack([0 * odds, odds], 1)

    exact = Posterior(np.ones(200), np.zeros((200, 2)), np.full((200, 2), 0.5))
    pool = logits(np.arange(20_000) % 2)
    model = GroupModel(Domain(exact.centre, exact, pool), 0.3, offset_sd)
    for share in rng.normal(0.5, 0.15, 300):
        truth = rng.random(200) < share
        means = exact.centre(logits(truth, rng.normal(0, offset_sd))).mean(0, keepdims=True)
        draws = model.draws(means, np.array([200]), np.zeros(1), rng.normal(size=(200, 1, 1)))
        low, high = np.quantile(draws[:, 0, 1], [0.05, 0.95])
        covered.append(low <= truth.mean() <= high)
    assert 0.85 <= np.mean(covered) <= 0.96


def test_shares_are_nearer_than_counted_predictions():
    def reviews(domain, share, seed):
        return shifted_reviews(domain, [1 - share, share], 500, seed, shared=0.05, own=0.02)

    pool, labels = reviews("music", 0.75, 0)
    model = dacombo.ComboClassifier(views=["bow"])
    model.fit(*reviews("books", 0.5, 0), pool, labelled=dacombo.Labelled(pool[:200], labels[:200]))
    texts, truth = reviews("music", 0.15, 1)
    table = pd.DataFrame(model.shares([*texts, *pool, ""], by=["new"] * 500 + ["old"] * 501))
    assert list(table) == ["group", "rows", "class", "share", "low", "high"]
    new, old = table[table["class"] == 1].itertuples()
    assert new.share == pytest.approx(truth.mean(), abs=0.06) and old.rows == 500
    assert old.share == pytest.approx(model.target_prior_[1], abs=0.02)
    assert abs(new.share - truth.mean()) < abs(model.predict(texts).mean() - truth.mean()) / 2
    assert model.shares(texts)[1]["share"] == new.share


def test_blank_and_undecided_rows_are_accounted_for(cli, run_folder):
    rows = [["a", text] for text in sample("dvd")[0][:40]]
    (plain, _), _ = shares_of(cli, run_folder, rows)
    (mixed, _), remarks = shares_of(cli, run_folder, rows + [["a", ""]] * 3 + [["a", "良い"]] * 40)
    assert (mixed["rows"], mixed["share"]) == ("80", plain["share"])
    assert float(mixed["high"]) - float(mixed["low"]) > 0.45
    assert "(blank text): 3" in remarks and "words): 40" in remarks


def test_periods_and_ambiguous_dates(cli, run_folder):
    rows = [["01/02/2024", "great"], ["04/02/2024 9:30 PM", "awful"], ["", "fine"]]
    by_week = ("--by", "when", "--period", "week")
    write_rows("in.csv", [["when", "text"], *rows])
    error = cli("shares", run_folder, "in.csv", *by_week, status=2).err
    assert all(word in error for word in ("'when'", "01/02/2024", "--date-format"))
    for more, flags in (
        ([], ["--date-format", "%d/%m/%Y"]),
        ([["31/01/2024", ""], ["30/01/2024", "ok"]], []),
    ):
        found, _ = shares_of(cli, run_folder, rows + more, *by_week, *flags)
        assert {row["group"] for row in found} == {"2024-01-29", "(blank)"}
    assert "when, text" in cli("shares", run_folder, "in.csv", "--by", "x", status=2).err


@pytest.mark.parametrize(
    "value",
    [
        "2015-02-24 23:35:52 -0800",
        "2015-02-24T23:35:52.120Z",
        "2015/2/24",
        "2015-02-24 10:00:00+00",
        "2015-02-24 10:00 EST",
        "20150224",
        20150224,
        "Tue Feb 24 11:35:52 +0000 2015",
        "February 24th, 2015 at 3:05 pm",
        "24 Feb 2015",
        "02 24, 2015",
        "24.02.2015",
        "2/24/15 11:35",
        "2015年2月24日",
        1424777752,
        "1424777752000",
        datetime(2015, 2, 24, 23),
        date(2015, 2, 24),
    ],
)
def test_dates_as_people_write_them(value):
    assert days([value]) == [date(2015, 2, 24)]


@pytest.mark.parametrize(
    "written",
    [
        ["soon"],
        ["2024-01-02", "2024-13-01"],
        ["13/01/2024", "01/13/2024"],
        ["5"],
        ["202412"],
        ["2024010512"],
    ],
)
def test_what_is_no_date_is_refused(written):
    with pytest.raises(dacombo.DacomboError, match="no date"):
        days(written)


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2050, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%Y-%m-%d", "%d-%b-%y"]),
)
def test_dates_are_read_rightly_or_refused(wanted, style):
    written = [day.strftime(style) for day in wanted]
    assert days(written, style) == wanted
    try:
        assert days(written) == wanted
    except dacombo.DacomboError as error:
        assert "ambiguous" in str(error)


@given(st.dates(date(1990, 1, 1), date(2050, 1, 1)), st.sampled_from(dates.PERIODS))
def test_periods_agree_with_pandas(day, period):
    theirs = pd.Period(day, period[0].upper())
    start = dates.period_start(day, period)
    assert start == theirs.start_time.date()
    assert period == "week" or dates.period_name(start, period).replace("-Q", "Q") == str(theirs)


def test_groups_stay_text_in_the_chart_and_the_table(cli, run_folder):
    found, _ = shares_of(
        cli, run_folder, [["<script>", "great"], ["=1+1", "awful"]], "--by", "when"
    )
    assert found[-1]["group"] == "'=1+1"
    cli("shares", run_folder, "in.csv", "--by", "when", "--output", "chart.html")
    page = Path("chart.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and page.count("<rect") == 4
    cli("shares", run_folder, "in.csv", "--output", "in.csv", status=2)


def test_a_format_1_model_gives_shares():
    predictor = dacombo.load_predictor(ROOT / "tests/fixtures/format-1/logistic")
    share = predictor.shares(sample("music", "test")[0])[0]
    assert share["low"] < 0.5 < share["high"] < 0.8


@pytest.mark.parametrize("first", [0, 10, 20])
def test_a_weak_classifier_gives_wide_ranges_and_not_wrong_ones(first):
    pool, labels = shifted_reviews("music", [0.8, 0.2], 400, shared=0.02, own=0.02)
    rows = np.r_[
        np.flatnonzero(labels == 0)[first : first + 8], np.flatnonzero(labels)[first : first + 2]
    ]
    labelled = dacombo.Labelled([pool[row] for row in rows], labels[rows])
    model = dacombo.ComboClassifier().fit([], [], pool, labelled=labelled)
    found = model.shares(shifted_reviews("music", [0.8, 0.2], 300, 1, 0.02, 0.02)[0])[0]
    assert found["low"] < 0.8 < found["high"]
