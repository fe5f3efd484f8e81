import os

import pytest
from helpers import sample, write_csv
from hypothesis import settings

import dacombo
from dacombo.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
REAL_DATA = os.environ.get("DACOMBO_DATA")


@pytest.fixture(autouse=True, scope="session")
def offline(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DACOMBO_OFFLINE", "1")
        patch.setenv("DACOMBO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("DACOMBO_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data():
    if not REAL_DATA:
        pytest.skip("DACOMBO_DATA is not set")
    return REAL_DATA


@pytest.fixture
def cli(capsys):
    """Run a command in this process and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@pytest.fixture(scope="session", params=["logistic", "mlp"])
def model(request):
    classifier = dacombo.ComboClassifier(head=request.param, device="cpu")
    return classifier.fit(*sample("books"), target_texts=sample("music")[0])


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    source, target = (
        write_csv(folder / f"{name}.csv", *sample(name)) for name in ("books", "music")
    )
    assert main(["train", "--source", source, "--target", target, "--out", f"{folder}/run"]) == 0
    return folder / "run"
