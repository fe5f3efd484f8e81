import json
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import contents, metrics_of, read_csv
from scipy.stats import ttest_rel

from dacombo.config import Settings, format_config, read_config
from dacombo.runs.grid import read_grid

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
    cell, overall = rows["a_1-b", "mlp [v:e:g:w]"], rows["mean", "logistic [v:e:g:w]"]
    assert float(cell["mean"]) == pytest.approx(100 * ACCURACY[1, 0].mean())
    assert float(cell["sd"]) == pytest.approx(100 * ACCURACY[1, 0].std(ddof=1))
    assert float(overall["sd"]) == pytest.approx(100 * ACCURACY[0].mean(0).std(ddof=1))
    assert float(overall["p"]) == pytest.approx(ttest_rel(*ACCURACY.mean(2)).pvalue)
    assert ("'=f-g", "mlp [v:e:g:w]") in rows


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
    assert "logistic [v:e:g:w], adapt off" in cli("report", grid).out
    assert ".tex" in cli("report", grid, "--output", "table.pdf", status=2).err
    assert "no run" in cli("report", "nowhere", status=2).err


@pytest.fixture
def add_run(run_folder):
    """Write a run of these settings and figures into the folder "made"."""
    metrics = metrics_of(run_folder) | {"transductive": False, "pair": "a-b"}

    def add(settings=None, accuracy=0.8, **figures):
        (folder := Path("made", str(len(list(Path().glob("made/*")))))).mkdir(parents=True)
        settings = Settings(**settings or {}).validated()
        figures = {"starter": "added" if settings.starter else None} | figures
        figures["target"] = metrics["target"] | {"accuracy": accuracy}
        (folder / "metrics.json").write_text(json.dumps(metrics | figures))
        (folder / "config.toml").write_text(format_config(settings, {}))

    return add


def test_columns_take_their_configs_names_and_true_letters(add_run):
    paper = read_config("paper")
    add_run(paper | {"views": ["doc2vec"]}, config="paper")
    add_run(paper | {"head": "mlp", "penalty": 1}, config="config")  # repeated from a run's folder
    add_run(read_config("dann"))
    add_run({"views": ["bow"]})
    add_run({"views": ["bow"], "starter": False})
    add_run({"views": ["svd"]})
    add_run({"views": ["svd"]}, pair="c-d", starter=None)
    add_run({"encoder": "some/model"})
    for folds in (2, 3):
        add_run({"ngrams": 1, "stems": False, "folds": folds}, config="mine")
    assert read_grid(Path("made")).columns == [
        "logistic [v:w]",
        "logistic [g:(w)]",
        "logistic [v:e:g:w:p], encoder=some/model",
        "logistic [v], starter off",
        "dann [v]",
        "mine [v:e:g:w], folds=2",
        "mine [v:e:g:w], folds=3",
        "paper [e]",
        "paper mlp [v:e:g], penalty=1.0",
    ]


def test_a_change_that_all_columns_have_goes_in_the_caption(add_run):
    for head in HEADS:
        add_run({"head": head, "solver": "adam"})
    found = read_grid(Path("made"))
    assert found.columns == ["logistic [v:e:g:w]", "mlp [v:e:g:w]"]
    assert "All with solver=adam" in found.caption and "w: the shipped" in found.caption


@pytest.mark.parametrize(
    ("other", "rows"),
    [
        ({}, 1),
        ({"data": None}, 1),
        ({"data": "0" * 64}, 2),
        ({"data": None, "files": [{"role": "source", "used": 7}]}, 2),
        ({"classes": ["negative", "neutral", "positive"]}, 2),
    ],
)
def test_only_runs_on_the_same_data_are_seeds(add_run, other, rows):
    add_run(seed=0)
    add_run(seed=1, accuracy=0.6, **other)
    found = read_grid(Path("made")).rows
    assert [cell.seeds for name, (cell,) in found.items() if name != "mean"] == [2 // rows] * rows


def test_holms_correction_covers_all_pairs_of_columns(add_run):
    accuracies = np.random.default_rng(1).normal(0.8, 0.01, (4, 6)) + np.c_[[0, 0.01, 0.02, 0.03]]
    for (column, pair), accuracy in np.ndenumerate(accuracies):
        add_run({"rounds": 4 + column}, accuracy, pair=f"{pair}-b")
    pairs = list(combinations(range(4), 2))
    raw = np.array([ttest_rel(*accuracies[list(pair)]).pvalue for pair in pairs])
    holm = np.maximum.accumulate(np.sort(raw) * np.arange(6, 0, -1))[raw.argsort().argsort()]
    expected = [min(holm[pairs.index((column, 3))], 1) for column in range(3)]
    assert read_grid(Path("made")).p_values == pytest.approx([*expected, None])


def test_a_name_that_starts_with_a_bracket_compiles_in_latex(cli, add_run):
    for pair in ("[old]-b", "[new]-b", "*c-d"):
        add_run(pair=pair)
    cli("report", "made", "--output", "table.tex")
    assert not any(line[0] in "[*" for line in Path("table.tex").read_text().splitlines())
    if shutil.which("pdflatex"):
        page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}"
        Path("page.tex").write_text(page + r"\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "page"], check=True, capture_output=True)


def test_one_command_gives_the_papers_table(cli):
    train = ["train", "--corpus", "sample", "--pair", "books-music", "--config", "paper"]
    header = cli(*train, "--combinations", "--out", "all").out.splitlines()[0]
    letters = ["v", "e", "g", "v:e", "v:g", "e:g", "v:e:g"]
    assert header == "| pair | " + " | ".join(f"paper [{of}]" for of in letters) + " |"
    cli(*train, "--views", "svd", "--out", "alone")
    (shared,) = Path("all").glob("*music_svd_*")
    assert contents(shared / "checkpoint") == contents("alone/checkpoint")
