"""One TensorBoard event file for a run, hparams included."""

import time
from collections.abc import Mapping
from typing import IO, Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.summary.writer.record_writer import RecordWriter

_COMPARED = ("accuracy/target", "accuracy/source", "adaptation/estimated_target_accuracy", "loss")
_TYPES = {str: api_pb2.DATA_TYPE_STRING, bool: api_pb2.DATA_TYPE_BOOL}


class Board:
    """torch's SummaryWriter would put hparams in a sub-run, and hide a full disk in its thread."""

    def __init__(self, file: IO[bytes], run_name: str, settings: Mapping[str, Any]) -> None:
        self.records = RecordWriter(file)
        self._write(file_version="brain.Event:2")
        # This drops a replaced run's points.
        self._write(session_log=SessionLog(status=SessionLog.START))
        self._write(summary=_experiment(settings))
        self._write(summary=hparams.hparams_pb(dict(settings), run_name))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=step, summary=Summary(value=entries))

    def _write(self, **content: Any) -> None:
        self.records.write(Event(wall_time=time.time(), **content).SerializeToString())
        self.records.flush()


def _experiment(settings: Mapping[str, Any]) -> Summary:
    """The HParams tab's columns, with their types.

    `hparams.HParam` takes a type only with a list of values, and TensorBoard would then hide each
    run whose value is not on the list of whichever run it read first.
    """
    experiment = api_pb2.Experiment(
        hparam_infos=[
            api_pb2.HParamInfo(name=name, type=_TYPES.get(type(value), api_pb2.DATA_TYPE_FLOAT64))
            for name, value in settings.items()
        ],
        metric_infos=[hparams.Metric(tag).as_proto() for tag in _COMPARED],
    )
    about = metadata.create_summary_metadata(
        plugin_data_pb2.HParamsPluginData(experiment=experiment)
    )
    value = Summary.Value(tag=metadata.EXPERIMENT_TAG, metadata=about, tensor=metadata.NULL_TENSOR)
    return Summary(value=[value])
