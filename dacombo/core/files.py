"""Writing files and folders so that they appear whole or not at all."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An unused hidden name beside `path`, or in it if it is a folder that cannot be renamed.

    Whatever still stands under that name at the end is removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    place = path if _is_fixed(path) else path.parent
    draft = place / f".{path.name[:80]}.{secrets.token_hex(4)}.partial"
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
        try:
            draft.replace(path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(draft, path)  # a file that is mounted by itself


def publish(draft: Path, folder: Path, replace: bool = False) -> Path:
    """Rename a finished folder. If its name is taken and may not be replaced, add a number."""
    for file in draft.rglob("*"):
        if file.is_file():
            _flush(file)
    if draft.parent == folder and (replace or is_vacant(folder)):
        return _fill(folder, draft)
    if replace and folder.exists():
        with draft_of(folder) as earlier:
            try:
                folder.rename(earlier)
                return draft.rename(folder)
            finally:
                if not folder.exists():
                    earlier.rename(folder)
    with suppress(OSError):
        folder.rmdir()  # if it is empty, as Windows renames onto no folder at all
    for number in count(1):
        try:  # renaming onto a folder with anything in it fails, so two runs cannot collide
            return draft.rename(f"{folder}-{number}" if number > 1 else folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                raise
    raise AssertionError


def _fill(folder: Path, draft: Path) -> Path:
    with draft_of(draft) as earlier, ExitStack() as undo:
        earlier.mkdir()
        for old, new in ((folder, earlier), (draft, folder)):
            for name in names_in(old):
                undo.callback((old / name).rename(new / name).rename, old / name)
        undo.pop_all()
    return folder


def _is_fixed(path: Path) -> bool:
    """Whether it is a mount point, or a folder in one that we may not change."""
    if not path.is_dir():
        return False
    absent = secrets.token_hex(8)
    try:  # ismount misses a bind mount, but Linux compares mounts before it looks for the file
        (path / absent).rename(path.parent / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return True
    return os.path.ismount(path) or not os.access(path.parent, os.W_OK)


def check_writable(folder: Path) -> None:
    """Fail now if `folder` could not be published later. Nothing is left behind."""
    try:
        first_new = next(
            (path for path in (folder, *folder.parents) if path.parent.exists()), folder
        )
        with draft_of(first_new) as draft:
            draft.mkdir()
    except OSError as error:
        raise DacomboError(f"cannot write {folder} ({error.strerror})") from error


def user_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def names_in(folder: Path) -> list[str]:
    """What a folder holds, but for a volume's own entry and the drafts that are made in one."""
    unseen = (".partial", "lost+found") if _is_fixed(folder) else ()
    return sorted(path.name for path in folder.iterdir() if not path.name.endswith(unseen))


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not names_in(folder))


def _flush(file: Path) -> None:
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise DacomboError(f"{path} is damaged: {error}") from error
