"""One TensorBoard event file for a run, hparams included."""

import time
from collections.abc import Mapping
from typing import IO, Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.summary.writer.record_writer import RecordWriter


class Board:
    """torch's SummaryWriter would put hparams in a sub-run, and hide a full disk in its thread."""

    def __init__(self, file: IO[bytes], run_name: str, settings: Mapping[str, Any]) -> None:
        self.records = RecordWriter(file)
        self._write(file_version="brain.Event:2")
        # This drops a replaced run's points.
        self._write(session_log=SessionLog(status=SessionLog.START))
        # With no list of columns, TensorBoard finds their types and values from all the runs.
        self._write(summary=hparams.hparams_pb(dict(settings), run_name))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=step, summary=Summary(value=entries))

    def _write(self, **content: Any) -> None:
        self.records.write(Event(wall_time=time.time(), **content).SerializeToString())
        self.records.flush()
