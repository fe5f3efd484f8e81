"""A model's name or folder -> its files and the revision that a checkpoint pins."""

import hashlib
from pathlib import Path

from dacombo.config import is_offline
from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.files import user_path

# Configuration, tokenisers and safetensors: never code, and never pickled weights.
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


def locate(name: str, revision: str | None = None) -> tuple[Path, str]:
    """Find the model, downloading it if need be. Any but the given `revision` is refused."""
    folder = user_path(name)
    if folder.is_dir():
        found = _hash_folder(folder)
    else:
        folder = _snapshot(name, revision)
        found = folder.name
    if revision not in (None, found):
        raise DacomboError(
            f"the encoder {name} is not the one this model was trained with (revision {found}, "
            f"expected {revision}); restore that one, or train again"
        )
    return folder, found


def _hash_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _MODEL_FILES for path in folder.rglob(pattern)):
        relative = path.relative_to(folder)
        if not any(part.startswith(".") for part in relative.parts):
            with path.open("rb") as file:
                digest.update(relative.as_posix().encode())
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def _snapshot(name: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "encoder")
    repository = name if "/" in name else f"sentence-transformers/{name}"
    try:
        return Path(
            hub.snapshot_download(
                repository,
                revision=revision,
                allow_patterns=_MODEL_FILES,
                ignore_patterns=["onnx/*", "openvino/*"],
                local_files_only=is_offline(),
            )
        )
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise DacomboError(
            f"the encoder {name!r} is neither a folder nor a model that can be fetched "
            f"({type(error).__name__}{', DACOMBO_OFFLINE is set' if is_offline() else ''}); "
            "check the name and the connection, or give the folder of a downloaded copy"
        ) from error
