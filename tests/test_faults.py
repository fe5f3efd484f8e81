import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import COMMAND, contents, metrics_of, sample, write_csv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and limits")
TRAIN = ["train", "--corpus", "sample", "--pair", "books-music"]


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def stop_once_writing(process, how):
    while not any(path.is_file() or any(path.glob("*")) for path in Path().glob(".*.partial")):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-how if how == signal.SIGKILL else 130)
    assert how == signal.SIGKILL or not list(Path().glob(".*.partial"))


def allow_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"


def fill_the_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_the_earlier_one_whole(cli, how):
    cli(*TRAIN, "--out", "run")
    before = contents("run")
    Path("slow.toml").write_text("folds = 20\nrounds = 20")
    process = start(
        *TRAIN, "--config", "slow.toml", "--out", "run", "--overwrite", preexec_fn=allow_interrupts
    )
    stop_once_writing(process, getattr(signal, how))
    assert contents("run") == before
    assert len(list(Path().rglob("metrics.json"))) == 1


def test_a_killed_prediction_leaves_no_output(run_folder):
    write_csv("in.csv", sample("dvd")[0] * 500)
    stop_once_writing(start("predict", run_folder, "in.csv", "--output", "out.csv"), signal.SIGKILL)
    assert not Path("out.csv").exists()


def test_a_full_disk_leaves_earlier_work_whole(cli):
    cli(*TRAIN, "--out", "run")
    write_csv("in.csv", sample("dvd")[0] * 5)
    before = contents(".")
    for arguments in (
        [*TRAIN, "--out", "run", "--overwrite"],
        ["predict", "run", "in.csv", "--output", "out.csv"],
    ):
        process = start(*arguments, preexec_fn=fill_the_disk)
        assert "too large" in process.communicate()[1].splitlines()[-1] and process.returncode == 1
        assert contents(".") == before


def test_two_runs_at_once_do_not_collide():
    for process in [start(*TRAIN), start(*TRAIN)]:
        process.communicate()
        assert process.returncode == 0
    first, second = Path("runs").iterdir()
    assert metrics_of(first) == metrics_of(second)
