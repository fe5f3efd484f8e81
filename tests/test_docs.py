import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener
from wsgiref.simple_server import make_server

import pytest
from helpers import ROOT, metrics_of, read_csv, sample


def blocks(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)


def follow(page, cli):
    """Run a page's examples in order, as if from the repository's root."""
    shutil.copytree(ROOT / "dacombo/data/sample", "dacombo/data/sample")
    names = {"__name__": "page"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            if program == "cp":
                for source in arguments[:-1]:
                    shutil.copy(source, arguments[-1])
            else:
                cli(*arguments)
    return names


def test_the_own_data_walk_through(cli):
    follow("own-data.md", cli)
    decided = [row for row in read_csv("scored.csv") if row["prediction"]]
    assert sum(row["prediction"] == row["label"] for row in decided) > 0.85 * len(decided) > 100
    assert Path("runs/mine/report.html").is_file()


def test_the_walk_through_from_a_file_to_a_weekly_chart(cli):
    rows = follow("labels-and-shares.md", cli)["sample"]
    assert not metrics_of("runs/first")["measured"]
    assert (
        metrics_of("runs/second")["measured"] and metrics_of("runs/second")["labelled_rows"] == 100
    )
    page = Path("weekly.html").read_text(encoding="utf-8")
    negative = re.findall(r"<title>2024-04-\d\d: ([\d.]+)%", page)[:4]
    assert page.count("<polygon") == 2 and float(negative[0]) < 15 and float(negative[-1]) > 85
    negatives = [
        row for row in read_csv("flagged.csv") if rows[int(row["id"])]["label"] == "negative"
    ]
    assert sum(row["flagged"] == "True" for row in negatives) > 0.85 * len(negatives)


def test_the_monthly_recipe(cli):
    follow("monthly.md", cli)
    answer = re.search('class="answer">(.*)', Path("month.html").read_text(encoding="utf-8"))[1]
    assert "<b>up " in answer and "parcel" in answer.lower()
    assert len(read_csv("products.csv")) == 12
    assert metrics_of("runs/feb")["measured"] and metrics_of("runs/feb")["labelled_rows"] == 120
    january, _, february, _ = read_csv("restated.csv")
    assert float(january["share"]) == pytest.approx(0.4, abs=0.06)
    assert float(february["change_low"]) > 0


def test_the_python_page(cli):
    names = follow("python.md", cli)
    assert names["loss"] < 0.2
    assert names["matched"].score(*sample("music", "test")) > 0.85


def test_the_http_service(run_folder, monkeypatch):
    monkeypatch.setenv("MODEL", str(run_folder))
    exec(dict(blocks("serving.md"))["python"], names := {})
    post = build_opener(ProxyHandler({})).open
    with make_server("127.0.0.1", 0, names["app"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        good, bad = json.load(post(address, b'["Lovely songs", "A waste of money"]'))
        assert good["positive"] > 0.5 > bad["positive"]
        for body in (b'"one text"', b"[", b"[5]", b"7"):
            with pytest.raises(HTTPError, match="400"):
                post(address, body)
        server.shutdown()


@pytest.mark.skipif(not os.environ.get("DACOMBO_TEST_INSTALL"), reason="needs a package index")
def test_the_scoring_environment_is_small_and_scores(run_folder):
    for name in ("dacombo", "configs"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "constraints.txt"):
        shutil.copy(ROOT / name, name)
    commands = dict(blocks("serving.md"))["sh"].replace("python3", shlex.quote(sys.executable))
    subprocess.run(["bash", "-ec", commands], check=True)
    shutil.rmtree("dacombo")
    assert sum(path.lstat().st_size for path in Path("scoring").rglob("*")) < 250e6
    command = ["scoring/bin/dacombo", "predict", run_folder, "--text", "I love it"]
    assert "positive" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
