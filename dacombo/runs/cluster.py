"""Independent jobs, here or on a Dask cluster whose workers see the same paths."""

import ctypes
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.progress import bar

logger = logging.getLogger(__name__)
Job = TypeVar("Job")
Result = TypeVar("Result")
_CONNECT_SECONDS = 5


class _Stopped(BaseException):
    """No `except Exception` in a job may swallow it."""


def run_all(
    work: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str | None
) -> Iterator[Result]:
    """Results in the jobs' order. Dask gives a dead worker's job to another."""
    if scheduler is None:
        yield from map(work, bar(jobs, "jobs") if len(jobs) > 1 else jobs)
        return
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DacomboError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    # Dask logs a traceback of its own for a lost scheduler.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL), client:
        # Only training has imported torch, and only its results depend on the thread count.
        threads = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 0
        task = partial(_on_worker, work.__module__, work.__name__, threads)
        futures = [client.submit(task, job, pure=False) for job in jobs]
        try:
            for future in bar(futures, "jobs"):
                _wait(client, future, scheduler)
                yield future.result()
        except distributed.KilledWorker as error:
            raise DacomboError(
                "a job killed every worker that tried it; give them more memory"
            ) from error
        except CancelledError as error:
            raise DacomboError(
                f"lost the Dask scheduler at {scheduler}; finished jobs are kept, so run this again"
            ) from error


def _wait(client: Any, future: Any, scheduler: str) -> None:
    """Having no worker is no error, as a cluster may start them on demand."""
    had_workers = True
    while not future.done():
        # Both fail if the scheduler goes, and then Dask cancels the future.
        with suppress(OSError, RuntimeError):
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                logger.warning("Waiting for a worker; start one with: dask worker %s", scheduler)
            had_workers = has_workers
            future.exception(timeout=1)


def _on_worker(module: str, function: str, threads: int, job: object) -> Any:
    # Workers share cores, where spinning threads cost several times the work. torch reads this
    # on import, which is why the function travels by name.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if threads:  # Dask starts workers on one, and the order of a float sum depends on their number
        import_module("torch").set_num_threads(min(threads, os.cpu_count() or 1))
    work = getattr(import_module(module), function)
    with _stopped_if_cancelled():
        return work(job)


@contextmanager
def _stopped_if_cancelled() -> Iterator[None]:
    """Dask lets a running task finish when its client has gone. Unwind it as Ctrl-C would."""
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    thread, finished = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def watch() -> None:
        while task.state != "cancelled":
            if finished.wait(0.05):
                return
        # Not KeyboardInterrupt, on which the worker itself would stop.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Stopped))

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        watcher.start()
        yield
    finally:
        finished.set()
        watcher.join()
