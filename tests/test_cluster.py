import os
import signal
import threading
import time
from pathlib import Path
from unittest.mock import patch

import pytest
from distributed import Client, LocalCluster
from helpers import contents, sample, write_csv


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
