"""A model's name or folder -> its files, and what a checkpoint pins of them."""

import glob
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dacombo.config import is_offline
from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.files import user_path
from dacombo.core.progress import bars_are_shown

# Configuration, tokenisers and safetensors: never code, and never pickled weights.
MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors", "*.jinja"]
_OTHER_RUNTIMES = ("onnx", "openvino")
HASH = "sha256:"


def locate(name: str, revision: str | None = None, files: str | None = None) -> tuple[Path, str]:
    """The model's folder, downloaded if need be, and its revision: a commit id or a hash.

    Given a `revision`, only that is accepted, or a copy whose `hash_files` is `files`.
    """
    commit = None if revision is None or revision.startswith(HASH) else revision
    folder, is_local = folder_of(name, commit), user_path(name).is_dir()
    found = hash_files(folder) if is_local or (revision and not commit) else folder.name
    if revision is None:
        return folder, found
    if found in (revision, files):
        return folder, revision
    way_on = f"get it with `hf download NAME --revision {commit} --local-dir FOLDER`"
    raise DacomboError(
        f"the encoder {name} is not the one this model was trained with, as its files differ; "
        f"{way_on if commit else 'restore that one'}, or train again"
    )


def folder_of(name: str, commit: str | None) -> Path:
    return user_path(name) if user_path(name).is_dir() else _snapshot(name, commit)


def files_in(folder: Path, *patterns: str) -> list[Path]:
    """Relative paths. Unlike Path's glob, this follows links and skips hidden folders."""
    found = (
        Path(name)
        for pattern in patterns
        for name in glob.glob(f"**/{pattern}", root_dir=folder, recursive=True)  # noqa: PTH207
    )
    return [path for path in found if path.parts[0] not in _OTHER_RUNTIMES]


def hash_files(folder: Path) -> str:
    """The same for a hub model and for any copy of its repository."""
    # Paths themselves sort differently on Windows.
    return hash_of(folder, sorted(files_in(folder, *MODEL_FILES), key=lambda path: path.parts))


def hash_of(folder: Path, files: Iterable[Path]) -> str:
    """Of these files, in this order."""
    digest = hashlib.sha256()
    for path in files:
        with (folder / path).open("rb") as file:
            digest.update(path.as_posix().encode())
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return HASH + digest.hexdigest()


class _Bar(tqdm):  # type: ignore[misc]
    """The hub's bars, shown only where ours are."""

    def __init__(self, *items: Any, **options: Any) -> None:
        super().__init__(*items, **options | {"disable": not bars_are_shown(), "leave": False})


def _snapshot(name: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "encoder")
    repository = name if "/" in name else f"sentence-transformers/{name}"
    try:
        return Path(
            hub.snapshot_download(
                repository,
                revision=revision,
                allow_patterns=MODEL_FILES,
                ignore_patterns=[f"{runtime}/*" for runtime in _OTHER_RUNTIMES],
                local_files_only=is_offline(),
                tqdm_class=_Bar,
            )
        )
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        # Offline, it refuses a cache that lacks any of the repository's files, needed or not.
        cached = getattr(error, "snapshot_path", None)
        if cached and files_in(Path(cached), "*.safetensors") and files_in(Path(cached), "tok*"):
            return Path(cached)
        raise DacomboError(
            f"the encoder {name!r} is neither a folder nor a model that can be fetched "
            f"({type(error).__name__}{', DACOMBO_OFFLINE is set' if is_offline() else ''}); "
            "check the name and the connection, or give the folder of a downloaded copy"
        ) from error
