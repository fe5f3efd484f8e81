import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, python

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_and_predicts(route):
    project, site = Path("project").absolute(), Path("site").absolute()
    for name in ("dacombo", "configs"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    if route == "wheel":
        python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", "dist", project)
        (package,) = Path("dist").iterdir()
    else:
        git = [
            "git",
            "-C",
            project,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test", "--no-gpg-sign"]):
            subprocess.run([*git, *step], check=True)
        package = f"git+{project.as_uri()}"
    python("-m", "pip", "install", *OFFLINE, "--target", site, package)
    shutil.rmtree(project)

    installed = {"env": os.environ | {"PYTHONPATH": str(site)}}
    where = python(
        "-c", "from dacombo.config import *; print(shipped_configs()['mlp'])", **installed
    )
    assert where.startswith(str(site))
    python(
        site / "bin" / "dacombo",
        "train",
        "--pair",
        "dvd-music",
        "--config",
        "mlp",
        "--out",
        "run",
        **installed,
    )
    assert "positive" in python(
        site / "bin" / "dacombo", "predict", "run", "--text", "I love it", **installed
    )
