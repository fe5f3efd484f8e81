import csv
import logging
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, sample, shifted_reviews, write_csv, write_rows

import dacombo
from dacombo.knowledge.folders import starter_rows

SIDES = ("negative", "positive")
CHANGE = ["change", "change_low", "change_high"]


def reviews(share, count, seed):
    """Class 0 has this share. The classifier gets about one in eight wrong."""
    return shifted_reviews("music", [share, 1 - share], count, seed, shared=0.04, own=0.03)[0]


@pytest.fixture(scope="module")
def fallible():
    source = shifted_reviews("books", [0.5, 0.5], shared=0.04, own=0.03)
    return dacombo.ComboClassifier(views=["bow"]).fit(*source, reviews(0.6, 600, 0))


@pytest.fixture(scope="module")
def by_class():
    return reviews(1, 1500, 1), reviews(0, 1500, 2)


def trials(model, by_class, shares, sizes, count):
    """The second period of each of so many groups."""
    rng, texts, groups, periods = np.random.default_rng(0), [], [], []
    for group in range(count):
        for period, (share, size) in enumerate(zip(shares, sizes, strict=True)):
            classes, rows = rng.random(size) > share, rng.integers(1500, size=size)
            texts += [by_class[int(of)][row] for of, row in zip(classes, rows, strict=True)]
            groups += [group] * size
            periods += [period] * size
    return pd.DataFrame(model.shares(texts, groups, periods)).query("`class` == 0 and period == 1")


def change_between(model, before, after):
    return model.shares(before + after, period=[1] * len(before) + [2] * len(after))[2]


def table_of(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def test_a_rise_is_called_far_from_the_pools_mix(fallible, by_class):
    found = trials(fallible, by_class, (0.05, 0.2), (500, 500), 30)
    assert (found.change_low > 0).mean() >= 0.9
    assert ((found.change_low < 0.15) & (found.change_high > 0.15)).mean() >= 0.8


@pytest.mark.parametrize("sizes", [(100, 100), (200, 25)])
def test_an_unchanged_share_is_called_about_one_time_in_ten(fallible, by_class, sizes):
    found = trials(fallible, by_class, (0.2, 0.2), sizes, 200)
    assert 0.04 <= ((found.change_low > 0) | (found.change_high < 0)).mean() <= 0.14


def test_a_change_is_the_difference_of_the_shares_and_mirrors_the_other_class(fallible):
    found = fallible.shares(
        reviews(0.3, 300, 3) + reviews(0.5, 300, 4), period=[7] * 300 + [9] * 300
    )
    first, _, second, other = found
    assert list(first) == ["group", "period", "rows", "class", "share", "low", "high", *CHANGE]
    assert [first[name] for name in CHANGE] == [None] * 3
    assert second["change"] == pytest.approx(second["share"] - first["share"])
    assert second["change_low"] == pytest.approx(-other["change_high"], abs=2e-4)


def test_a_groups_figures_do_not_depend_on_the_other_groups(fallible):
    own, others = [*reviews(0.3, 100, 3), "良い"] * 2, [*reviews(0.9, 99, 4), "良い"]
    periods = [1] * 60 + [2] * 142
    alone = fallible.shares(own, ["b"] * 202, periods)
    together = fallible.shares(others + own, ["a"] * 100 + ["b"] * 202, [1, 2] * 50 + periods)
    assert together[4:] == alone


def test_a_burst_of_one_text_widens_the_range_but_a_steady_favourite_does_not(fallible):
    def width(before, after):
        found = change_between(fallible, before, after)
        return found["change_high"] - found["change_low"]

    before, after, repeats = reviews(0.5, 400, 3), reviews(0.5, 400, 4), reviews(0.5, 1, 5) * 100
    assert width(before, after + repeats) > 2 * width(before, after)
    assert width(before + repeats, after + repeats) < width(before, after)


def test_nothing_is_called_of_a_period_that_cannot_be_read(fallible):
    found = change_between(fallible, reviews(0, 200, 3), [f"良い{at}" for at in range(200)])
    assert found["change_low"] < -0.5 and found["change_high"] > 0.5


def test_missing_periods_come_last_and_have_no_change(fallible):
    days = np.array(["2024-03-01", "NaT", "2024-01-01", "NaT"], "datetime64[ns]")
    for periods in (days, pd.Series(days).dt.to_period("M"), [3, None, 1, np.nan]):
        found = fallible.shares(reviews(0.5, 4, 3), period=periods)[::2]
        assert [row["change"] is None for row in found] == [True, False, True]
        assert (found[-1]["period"], found[-1]["rows"]) == (None, 2)
    assert fallible.shares([], period=[]) == fallible.shares([""], period=[1]) == []


@pytest.mark.parametrize(
    ("given", "message"),
    [({"period": [1]}, "1 values"), ({"period": [1, "a"]}, "order"), ({"by": [[1], [2]]}, "plain")],
)
def test_misshapen_groups_and_periods_are_refused(fallible, given, message):
    with pytest.raises(dacombo.DacomboError, match=message):
        fallible.shares(reviews(0.5, 2, 3), **given)


def test_groups_by_period_over_files_are_the_same_as_in_python(cli, run_folder):
    texts = sample("dvd")[0]
    shops = [["north", "south", ""][at % 3] for at in range(len(texts))]
    half = len(texts) // 2
    jan = [[shop, "2024-01-30", text] for shop, text in zip(shops, texts[:half], strict=False)]
    feb = [
        [text, "20/02/2024", shop] for shop, text in zip(shops[half:], texts[half:], strict=True)
    ]
    write_rows("jan.csv", [["shop", "day", "text"], *jan])
    write_rows("feb.csv", [["text", "day", "shop"], *feb])
    flags = ["feb.csv", "jan.csv", "--by", "shop", "--by", "day", "--period", "month"]
    found = table_of(cli("shares", run_folder, *flags))
    months = ["2024-01"] * half + ["2024-02"] * (len(texts) - half)
    wanted = dacombo.load_predictor(run_folder).shares(texts, shops, months)
    assert len(found) == 12 and list(found[0]) == list(wanted[0])
    for row, expected in zip(found, wanted, strict=True):
        assert (row["group"], row["period"]) == (expected["group"] or "(blank)", expected["period"])
        for name in ("rows", "share", *CHANGE):
            assert float(row[name] or 0) == pytest.approx(expected[name] or 0, abs=2e-4)

    cli("shares", run_folder, *flags, "--output", "chart.html")
    assert Path("chart.html").read_text(encoding="utf-8").count("<polygon") == 6
    by_month = table_of(cli("shares", run_folder, *flags[:2], *flags[4:]))
    assert "period" not in by_month[0] and by_month[-1]["group"] == "2024-02"
    by_both = table_of(cli("shares", run_folder, "jan.csv", *flags[2:6]))
    assert by_both[-1]["group"] == "south / 2024-01-30" and "change" not in by_both[0]
    assert "twice" in cli("shares", run_folder, "jan.csv", "./jan.csv", status=2).err


def test_the_answer_names_the_groups_that_moved(cli, run_folder):
    texts, labels = sample("dvd")
    bad, good = ([t for t, of in zip(texts, labels, strict=True) if of == name] for name in SIDES)
    months = {"worse": (good, bad), "better": (bad, good), "same": (good, good)}
    rows = [
        [shop, f"2024-0{month}-01", text]
        for shop, both in months.items()
        for month, own in enumerate(both, 1)
        for text in own
    ]
    write_rows("in.csv", [["shop", "day", "text"], *rows])
    flags = ["--by", "shop", "--by", "day", "--period", "month", "--output", "page.html"]
    cli("shares", run_folder, "in.csv", *flags)
    text = re.sub("<.*?>", "", Path("page.html").read_text(encoding="utf-8"))
    assert re.search(r"rose for worse \(\+.*fell for better \(−.*no clear change for same\.", text)


def test_files_settle_each_others_dates_or_keep_their_own(cli, run_folder):
    days = {"a": "02/01/2024", "b": "20/02/2024", "c": "03/25/2024"}
    for name, day in days.items():
        write_rows(f"{name}.csv", [["day", "text"], [day, "great"]])

    def months(*files):
        printed = cli("shares", run_folder, *files, "--by", "day", "--period", "month")
        return [row["group"] for row in table_of(printed)[::2]]

    assert months("a.csv", "b.csv") == ["2024-01", "2024-02"]
    assert months("b.csv", "c.csv") == ["2024-02", "2024-03"]
    flags = ["a.csv", "b.csv", "c.csv", "--by", "day", "--period", "month"]
    assert "a.csv has ambiguous" in cli("shares", run_folder, *flags, status=2).err


@pytest.mark.parametrize("as_stamps", [False, True])
def test_more_days_than_the_limit_of_groups_give_their_years(cli, run_folder, as_stamps):
    days = [date(1990, 1, 1) + timedelta(at) for at in range(10_500)]
    stamps = [(day - date(1970, 1, 1)).days * 86_400 for day in days]
    write_rows(
        "in.csv", [["day", "text"], *([of, "great"] for of in (stamps if as_stamps else days))]
    )
    found = table_of(cli("shares", run_folder, "in.csv", "--by", "day", "--period", "year"))[::2]
    assert [row["group"] for row in found] == [str(year) for year in range(1990, 2019)]
    assert sum(int(row["rows"]) for row in found) == 10_500
    assert "10,000 groups" in cli("shares", run_folder, "in.csv", "--by", "day", status=2).err


def test_removed_comments_are_counted_and_left_out(cli, run_folder):
    printed = cli("shares", run_folder, ROOT / "tests/fixtures/files/removed_comments.csv")
    negative = table_of(printed)[0]
    assert negative["rows"] == "6" and float(negative["share"]) < 0.3
    assert "(no answer): 6" in printed.err


def test_drift_is_told_of_new_words_and_not_of_a_new_mix(fallible, caplog):
    def is_told(texts, periods=None):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "dacombo"):
            fallible.shares(texts, period=periods)
        return "drifted" in caplog.text

    usual = reviews(0.6, 3000, 3)
    unlike = [f"{text} new{at} fresh{at % 50}" for at, text in enumerate(reviews(0.6, 600, 4))]
    assert is_told(unlike) and not is_told(usual) and not is_told(reviews(0.05, 300, 5))
    assert is_told(usual + unlike, [1] * 3000 + [2] * 600)
    assert not is_told(unlike + usual, [1] * 600 + [2] * 3000)


def test_the_command_and_the_page_tell_of_drift(cli, run_folder):
    write_csv("like.csv", sample("music", "test")[0])
    write_csv("unlike.csv", [text for text, _ in starter_rows("de")])
    assert "drifted" not in cli("shares", run_folder, "like.csv").err
    assert "drifted" in cli("topics", run_folder, "unlike.csv", "--output", "page.html").err
    assert "drifted" in Path("page.html").read_text(encoding="utf-8")
    for old in ("format-1", "format-2"):
        folder = ROOT / "tests/fixtures" / old / "logistic"
        assert "drifted" in cli("shares", folder, "unlike.csv").err
