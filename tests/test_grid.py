import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import metrics_of, read_csv
from scipy.stats import ttest_rel

PAIRS, HEADS = ("a_1-b", "c&d-<e>", "=f-g"), ("logistic", "mlp")
ACCURACY = np.random.default_rng(0).uniform(0.8, 0.84, (2, 3, 3)) + np.array([[[0]], [[0.03]]])


@pytest.fixture
def grid(run_folder):
    """One real run, copied under other names and figures."""
    metrics, config = metrics_of(run_folder), (run_folder / "config.toml").read_text()
    for (head, pair, seed), accuracy in np.ndenumerate(ACCURACY):
        (folder := Path("grid", f"{head}{pair}{seed}")).mkdir(parents=True)
        changed = {"pair": PAIRS[pair], "seed": seed, "transductive": False}
        changed["target"] = metrics["target"] | {"accuracy": accuracy}
        (folder / "metrics.json").write_text(json.dumps(metrics | changed))
        (folder / "config.toml").write_text(config.replace("logistic", HEADS[head]))
    return "grid"


def test_the_figures_agree_with_numpy_and_scipy(cli, grid):
    cli("report", grid, "--output", "table.csv")
    rows = {(row["pair"], row["set_up"]): row for row in read_csv("table.csv")}
    cell, overall = rows["a_1-b", "mlp [v:e:g]"], rows["mean", "logistic [v:e:g]"]
    assert float(cell["mean"]) == pytest.approx(100 * ACCURACY[1, 0].mean())
    assert float(cell["sd"]) == pytest.approx(100 * ACCURACY[1, 0].std(ddof=1))
    assert float(overall["sd"]) == pytest.approx(100 * ACCURACY[0].mean(0).std(ddof=1))
    assert float(overall["p"]) == pytest.approx(ttest_rel(*ACCURACY.mean(2)).pvalue)
    assert ("'=f-g", "mlp [v:e:g]") in rows


@pytest.mark.parametrize(
    ("suffix", "name"),
    [("md", r"c\&d-\<e\>"), ("tex", r"c\&d-\textless{}e"), ("html", "c&amp;d-&lt;e&gt;")],
)
def test_every_format_has_the_figures_and_escapes_the_names(cli, grid, suffix, name):
    cli("report", grid, "--output", f"table.{suffix}")
    table = Path(f"table.{suffix}").read_text(encoding="utf-8")
    assert name in table and f"{100 * ACCURACY[1].mean():.1f}" in table and "t-test" in table


def test_other_settings_get_a_column_and_clashing_runs_are_refused(cli, grid):
    other = Path(shutil.copytree("grid/000", "grid/other"))
    shutil.copy("grid/100/metrics.json", other)
    assert "move one" in cli("report", grid, status=2).err
    config = other / "config.toml"
    config.write_text(config.read_text().replace("adapt = true", "adapt = false"))
    assert "logistic [v:e:g], adapt off" in cli("report", grid).out
    assert ".tex" in cli("report", grid, "--output", "table.pdf", status=2).err
    assert "no run" in cli("report", "nowhere", status=2).err
