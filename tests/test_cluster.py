import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import patch

import pytest
from distributed import Client, LocalCluster
from helpers import COMMAND, contents, sample, write_csv

TRAIN = ["train", "--corpus", "sample", "--pair", "books-music"]
LONE_SCHEDULER = """
import time, distributed
cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
print(cluster.scheduler_address, flush=True)
time.sleep(120)
"""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Dask writes OMP_NUM_THREADS=1 into this process's environment, which later tests inherit.
    with (
        patch.dict(os.environ),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
    ):
        yield cluster


def finished(folder):
    files = contents(folder).items()
    return {name: content for name, content in files if name[0] != "." and "tfevents" not in name}


def test_a_grid_equals_the_local_one_and_a_rerun_skips_it(cli, cluster):
    grid = [
        "train",
        "--corpus",
        "sample",
        "--pair",
        "books-music",
        "--head",
        "logistic",
        "mlp",
        "--seed",
        "0",
        "1",
        "--device",
        "cpu",
    ]
    remote = ["--out", "remote", "--scheduler", cluster.scheduler_address]
    cli(*grid, "--out", "local")
    assert cli(*grid, *remote).out.count("Saved") == 4
    assert finished("remote") == finished("local")
    assert cli(*grid, *remote).out.count("Kept") == 4


def start(*arguments):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.time() + 60
    while not condition():
        assert time.time() < deadline
        time.sleep(0.01)


def test_an_interrupted_job_stops_and_publishes_nothing(cluster):
    Path("slow.toml").write_text("folds = 20\nrounds = 20")
    remote = ["--out", "run", "--scheduler", cluster.scheduler_address]
    with Client(cluster) as client:
        workers = client.run(os.getpid)
        process = start(*TRAIN, "--config", "slow.toml", "--head", "mlp", *remote)
        wait_until(lambda: list(Path().glob(".*.partial/*")))
        process.terminate()
        assert "Traceback" not in process.communicate()[1] and process.returncode == 130
        wait_until(
            lambda: not any(client.run(lambda dask_worker: dask_worker.active_keys).values())
        )
        assert client.run(os.getpid) == workers
    assert [path.name for path in Path().iterdir()] == ["slow.toml"]


def test_a_missing_worker_and_a_lost_scheduler_are_one_line_each():
    scheduler = subprocess.Popen(
        [sys.executable, "-c", LONE_SCHEDULER], stdout=subprocess.PIPE, text=True
    )
    try:
        process = start(*TRAIN, "--scheduler", scheduler.stdout.readline().strip())
        assert "Waiting for a worker" in process.stderr.readline()
    finally:
        scheduler.kill()
        scheduler.communicate()
    (line,) = process.communicate(timeout=60)[1].splitlines()
    assert "lost the Dask scheduler" in line and process.returncode == 2


def test_workers_judge_the_device_and_get_absolute_paths(cli, run_folder, monkeypatch):
    sent = []
    for module in ("cli.predict", "runs.cluster"):
        monkeypatch.setattr(
            f"dacombo.{module}.run_all", lambda _, jobs, __: sent.extend(jobs) or []
        )
    monkeypatch.setattr("dacombo.cli.summary.summary", lambda saved: [])
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    Path("mine").mkdir()
    remote = ["--device", "cuda", "--encoder", "mine", "--scheduler", "unused"]
    cli("predict", run_folder, write_csv("in.csv", ["good"]), "--output", "out.csv", *remote)
    cli(*TRAIN, *remote)
    for asked in (sent[0].scorer, sent[1].runs[0].settings):
        assert (asked.device, asked.encoder) == ("cuda", str(Path("mine").resolve()))


def test_scoring_survives_a_killed_worker_and_a_rerun_skips_it(cli, cluster, run_folder):
    files = [write_csv(f"{name}.csv", sample(name)[0] * 100) for name in ("books", "dvd", "music")]
    command = ["predict", run_folder, *files, "--output"]
    remote = ["remote", "--scheduler", cluster.scheduler_address]
    cli(*command, "local")
    with Client(cluster) as client:
        workers = client.run(os.getpid).values()

    def kill_midway():
        deadline = time.time() + 60
        while not list(Path("remote").glob(".*.partial")) and time.time() < deadline:
            time.sleep(0.005)
        for worker in workers:
            os.kill(worker, signal.SIGKILL)

    (killer := threading.Thread(target=kill_midway)).start()
    cli(*command, *remote)
    killer.join()
    assert list(Path("remote").glob(".*.partial")), "no job was cut off"
    assert finished("remote") == finished("local")
    write_csv("dvd.csv", ["changed since"])
    assert cli(*command, *remote).err.count("already scored") == 2
