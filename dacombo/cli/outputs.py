"""Where a command's rows go."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dacombo.cli.terminal import printable
from dacombo.core.errors import DacomboError
from dacombo.runs.plan import check_outside_model
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.table import Batch
from dacombo.tables.writers import Writer


def check_replaceable(outputs: Iterable[Path], files: Sequence[str], run: Path) -> None:
    """No output may be an input, or a part of the model."""
    inputs = [Path(file).stat() for file in files if file != STANDARD_INPUT]
    with suppress(OSError, ValueError):  # standard input may be no file at all
        inputs.append(os.fstat(sys.stdin.fileno()))
    taken = {(found.st_dev, found.st_ino) for found in inputs}
    for path in outputs:
        check_outside_model(path, run)
        if path.is_file() and (path.stat().st_dev, path.stat().st_ino) in taken:
            raise DacomboError(
                f"{path} is an input and would be overwritten; choose another --output"
            )


def write(writer: Writer, batches: Iterable[Batch], output: Path | None) -> None:
    """To a file, or as CSV to standard output."""
    if output:
        writer.to_file(output, batches)
        return
    for lines in writer.delimited(",", batches):
        sys.stdout.writelines(map(printable, lines) if sys.stdout.isatty() else lines)
