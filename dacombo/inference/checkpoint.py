"""A model <-> a folder of JSON and safetensors. docs/checkpoints.md gives the format."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from dacombo.config import Settings
from dacombo.core.devices import choose_device
from dacombo.core.errors import CheckpointError, DacomboError
from dacombo.core.files import draft_of, is_vacant, names_in, publish
from dacombo.inference.assessment import Assessment, Estimates
from dacombo.inference.calibration import Calibration
from dacombo.inference.model import Model
from dacombo.network.layers import Network
from dacombo.text.vocabulary import Vocabulary
from dacombo.views import VIEWS
from dacombo.views.embedder import Embedder

FORMAT_VERSION = 1
MANIFEST, TENSORS = "checkpoint.json", "tensors.safetensors"
RUN_SUBFOLDER = "checkpoint"
# Any other section is passed over, so that a later release can add one without a new format.
_SECTIONS = ("settings", "classes", "vocabulary", "views", "network", "calibration", "assessment")


def save(model: Model, folder: Path) -> None:
    """Write a new folder, or replace one that holds a checkpoint and nothing else."""
    folder = folder.resolve()
    replacing = not is_vacant(folder)
    if replacing and not (folder.is_dir() and set(names_in(folder)) <= {MANIFEST, TENSORS}):
        raise DacomboError(f"{folder} exists and is not just a checkpoint; choose another folder")
    embedder, found = model.embedder, model.assessment
    sections = {
        "settings": asdict(model.settings),
        "classes": model.classes,
        "vocabulary": {"usual_coverage": embedder.usual_coverage},
        "views": {name: view.notes for name, view in embedder.views.items()},
        "network": {"widths": model.network.concatenation.widths},
        "calibration": {
            "source": asdict(found.source_calibration),
            "target": asdict(found.target_calibration),
        },
        "assessment": {
            "source_accuracy": found.source_accuracy,
            "target": found.estimates and asdict(found.estimates),
            "note": found.note,
        },
        "reading": model.reading,
    }
    seen: dict[str, Any] = {**model.seen, "pool_echoes": model.pool_echoes}
    groups = {
        "vocabulary": {"keys": torch.from_numpy(embedder.vocabulary.keys.view(np.int64))},
        "network": model.network.state_dict(),
        "seen": {name: torch.from_numpy(keys) for name, keys in seen.items() if keys is not None},
        **{f"views/{name}": view.tensors for name, view in embedder.views.items()},
    }
    tensors = safetensors.torch.save(
        {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
    )
    manifest = {
        "format_version": FORMAT_VERSION,
        "sha256": _checksum(sections, tensors),
        "sections": sections,
    }
    with draft_of(folder) as draft:
        draft.mkdir()
        (draft / TENSORS).write_bytes(tensors)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        publish(draft, folder, replace=replacing)


def find(folder: Path) -> Path:
    """The checkpoint in a checkpoint's or a run's folder."""
    for candidate in (folder, folder / RUN_SUBFOLDER):
        if (candidate / MANIFEST).is_file():
            return candidate
    runs = [
        str(path.parent.parent) for path in sorted(folder.glob(f"[!.]*/{RUN_SUBFOLDER}/{MANIFEST}"))
    ]
    hint = f"choose from {', '.join(runs)}" if runs else "give the folder of a run or a saved model"
    raise CheckpointError(
        f"no {MANIFEST} in {folder}{'' if folder.exists() else ' (not found)'}; {hint}"
    )


def load(folder: Path, device: str = "auto", encoder: str | None = None) -> Model:
    """`encoder` is the new place of an encoder's folder that has moved."""
    folder = find(folder)
    target = choose_device(device)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise CheckpointError(
                f"{folder} has checkpoint format {version}, which is newer than this release's "
                f"{FORMAT_VERSION}; upgrade dacombo"
            )
        sections, tensors = manifest["sections"], (folder / TENSORS).read_bytes()
        if manifest["sha256"] != _checksum(sections, tensors):
            raise ValueError("its checksum does not match")
        # A view may know its model's place more exactly than the setting, which can be relative.
        for name, notes in sections["views"].items():
            if "model" in notes:
                sections["settings"][name] = encoder or notes["model"]
        return _assemble(sections, safetensors.torch.load(tensors), target)
    except DacomboError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError, FileNotFoundError) as error:
        raise CheckpointError(
            f"the checkpoint in {folder} is damaged ({type(error).__name__}: {error}); "
            "copy it again or train again"
        ) from error


def _assemble(sections: dict[str, Any], tensors: dict[str, Tensor], device: torch.device) -> Model:
    def group(prefix: str) -> dict[str, Tensor]:
        return {
            name.removeprefix(prefix): tensor.to(device)
            for name, tensor in tensors.items()
            if name.startswith(prefix)
        }

    settings = Settings(**sections["settings"]).validated()
    embedder = Embedder(
        Vocabulary(tensors["vocabulary/keys"].numpy().view(np.uint64), settings),
        {
            name: VIEWS[name](settings, group(f"views/{name}/"), notes)
            for name, notes in sections["views"].items()
        },
        sections["vocabulary"]["usual_coverage"],
        device,
    )
    network = Network(sections["network"]["widths"], len(sections["classes"]), settings).to(device)
    network.load_state_dict(group("network/"))
    found, calibrations = sections["assessment"], sections["calibration"]
    assessment = Assessment(
        found["source_accuracy"],
        Calibration(**calibrations["source"]),
        Calibration(**calibrations["target"]),
        found["target"] and Estimates(**found["target"]),
        note=found["note"],
    )
    seen = {name: tensors[f"seen/{name}"].numpy() for name in ("source", "pool")}
    echoes = tensors["seen/pool_echoes"].numpy() if "seen/pool_echoes" in tensors else None
    return Model(
        settings,
        sections["classes"],
        embedder,
        seen,
        network,
        assessment,
        echoes,
        reading=sections.get("reading", {}),
    )


def _checksum(sections: dict[str, Any], tensors: bytes) -> str:
    digest = hashlib.sha256(json.dumps([sections[name] for name in _SECTIONS]).encode())
    digest.update(tensors)
    return digest.hexdigest()
