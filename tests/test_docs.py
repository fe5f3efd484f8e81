import re
import shlex
import shutil
from pathlib import Path

from helpers import ROOT, read_csv


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_own_data_walk_through(cli):
    for line in blocks("own-data.md", "sh").splitlines():
        program, *arguments = shlex.split(line)
        if program == "cp":
            for source in arguments[:-1]:
                shutil.copy(ROOT / source, arguments[-1])
        else:
            cli(*arguments)
    decided = [row for row in read_csv("scored.csv") if row["prediction"]]
    assert sum(row["prediction"] == row["label"] for row in decided) > 0.85 * len(decided) > 100
    assert Path("runs/mine/report.html").is_file()


def test_the_python_page():
    names = {}
    exec(blocks("python.md", "python"), names)
    assert names["loss"] < 0.2
