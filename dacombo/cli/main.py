"""The entry point: errors become one line and an exit status."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from dacombo.cli.arguments import build_parser
from dacombo.cli.file_flags import expand_wildcards
from dacombo.cli.terminal import tell
from dacombo.core.errors import DacomboError

_BAD_PATH = (
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def main(argv: Sequence[str] | None = None) -> int:
    logger, notices = logging.getLogger("dacombo"), _Notices()
    logger.addHandler(notices)
    try:
        arguments = build_parser().parse_args(argv)
        expand_wildcards(arguments)
        from dacombo.core.progress import progress_bars

        with progress_bars():
            import_module(f"dacombo.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (DacomboError, OSError) as error:
        tell(f"dacombo: error: {error}")
        return 2 if isinstance(error, (DacomboError, *_BAD_PATH)) else 1
    except KeyboardInterrupt:
        tell("dacombo: interrupted")
        return 130
    finally:
        logger.removeHandler(notices)
    return 0


def console(argv: Sequence[str] | None = None) -> None:
    """`main`, for a process that is all ours."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="")
    # Collecting torch's many objects, over and over on import and again at exit, takes 0.4 s.
    gc.set_threshold(200_000)
    status = main(argv)
    gc.freeze()
    sys.exit(status)
