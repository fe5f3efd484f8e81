"""Writing files and folders so that they appear whole or not at all."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An unused hidden name beside `path`. Whatever still stands there at the end is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:80]}.{secrets.token_hex(4)}.partial")
    try:
        yield draft
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    path = path.resolve()
    with draft_of(path) as draft:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)  # a private file stays private
        yield draft
        _flush(draft)
        draft.replace(path)


def publish(draft: Path, folder: Path, replace: bool = False) -> Path:
    """Rename a finished folder. If its name is taken and may not be replaced, add a number."""
    for file in draft.rglob("*"):
        if file.is_file():
            _flush(file)
    if replace and folder.exists():
        with draft_of(folder) as earlier:
            try:
                folder.rename(earlier)
                return draft.rename(folder)
            finally:
                if not folder.exists():
                    earlier.rename(folder)
    for number in count(1):
        try:  # renaming onto a folder with anything in it fails, so two runs cannot collide
            return draft.rename(f"{folder}-{number}" if number > 1 else folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                raise
    raise AssertionError


def user_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def _flush(file: Path) -> None:
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise DacomboError(f"{path} is damaged: {error}") from error
