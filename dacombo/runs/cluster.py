"""Independent jobs, here or on a Dask cluster whose workers see the same paths."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.progress import bar

Job = TypeVar("Job")
Result = TypeVar("Result")
_CONNECT_SECONDS = 5


def run_all(
    work: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str | None
) -> Iterator[Result]:
    """Results in the jobs' order. Dask gives a dead worker's job to another."""
    if scheduler is None:
        yield from map(work, bar(jobs, "jobs") if len(jobs) > 1 else jobs)
        return
    import torch

    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DacomboError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        task = partial(_on_worker, work.__module__, work.__name__, torch.get_num_threads())
        futures = [client.submit(task, job, pure=False) for job in jobs]
        try:
            yield from (future.result() for future in bar(futures, "jobs"))
        except distributed.KilledWorker as error:
            raise DacomboError(
                "a job killed every worker that tried it; give them more memory"
            ) from error


def _on_worker(module: str, function: str, threads: int, job: object) -> Any:
    # Workers share cores, where spinning threads cost several times the work. torch reads this
    # on import, which is why the function travels by name.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import torch

    # Dask starts workers on one thread, and the order of a float sum depends on the thread count.
    torch.set_num_threads(min(threads, os.cpu_count() or 1))
    return getattr(import_module(module), function)(job)
