"""A model <-> a folder of JSON and safetensors. docs/checkpoints.md gives the format."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dacombo.config import Settings, plain_settings
from dacombo.core.devices import check_device
from dacombo.core.errors import CheckpointError, DacomboError
from dacombo.core.files import draft_of, is_vacant, names_in, publish
from dacombo.inference import migrations
from dacombo.inference.assessment import Assessment, Domain, Estimates
from dacombo.inference.calibration import Calibration, Posterior
from dacombo.inference.model import Model, Pool
from dacombo.knowledge.identification import LanguageTable
from dacombo.knowledge.lexicon import Lexicon
from dacombo.network.forward import Network, Top
from dacombo.text.repetition import Boilerplate
from dacombo.text.vocabulary import Vocabulary
from dacombo.views import VIEWS
from dacombo.views.base import View
from dacombo.views.embedder import Embedder

FORMAT_VERSION = 3
MANIFEST, TENSORS = "checkpoint.json", "tensors.safetensors"
RUN_SUBFOLDER = "checkpoint"
# Any other section is passed over, so that a later release can add one without a new format.
_SECTIONS = ("settings", "classes", "vocabulary", "views", "network", "calibration", "assessment")
Arrays = dict[str, NDArray[Any]]


def save(model: Model, folder: Path) -> None:
    """Write a new folder, or replace one that holds a checkpoint and nothing else."""
    folder = folder.resolve()
    replacing = not is_vacant(folder)
    if replacing and not (folder.is_dir() and set(names_in(folder)) <= {MANIFEST, TENSORS}):
        raise DacomboError(f"{folder} exists and is not just a checkpoint; choose another folder")
    sections, arrays = _take_apart(model)
    tensors = safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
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


def load(
    folder: Path,
    device: str = "auto",
    encoder: str | None = None,
    head: Callable[..., Any] | None = None,
    views: Sequence[type[View]] = (),
) -> Model:
    """`encoder` is where the encoder has moved to. `head` and `views` are a user's own classes."""
    folder = find(folder)
    check_device(device := str(device))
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
        arrays = safetensors.numpy.load(tensors)
        migrations.migrate(version, sections, arrays)
    except DacomboError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        FileNotFoundError,
        safetensors.SafetensorError,
    ) as error:
        raise CheckpointError(
            f"the checkpoint in {folder} is damaged ({type(error).__name__}: {error}); "
            "copy it again or train again"
        ) from error
    return _assemble(sections, arrays, _settings(sections, encoder, head, views), device)


def _take_apart(model: Model) -> tuple[dict[str, Any], Arrays]:
    embedder, network, found = model.embedder, model.network, model.assessment
    reader, module = embedder.reader, network.head.module
    sections = {
        "settings": plain_settings(model.settings),
        "classes": model.classes,
        "vocabulary": {
            "reader": reader.version,
            "languages": reader.languages.codes,
            "usual_coverage": embedder.usual_coverage.tolist(),
            "pool_coverage": None if (own := embedder.pool_coverage) is None else own.tolist(),
        },
        "views": {name: view.notes for name, view in embedder.views.items()},
        "network": {"widths": network.widths, "own_head": module is not None},
        "calibration": {
            "source": asdict(found.source_calibration),
            "domains": [
                domain and {"decision": asdict(domain.decision), "pool_texts": domain.pool_texts}
                for domain in found.domains
            ],
            "group_sds": found.group_sds,
        },
        "assessment": {
            "source_accuracy": found.source_accuracy,
            "target": found.estimates and asdict(found.estimates),
            "note": found.note,
            "language_rows": model.language_rows,
        },
        "reading": model.reading,
    }
    groups: dict[str, dict[str, Any]] = {
        "vocabulary/": {
            "keys": reader.vocabulary.keys,
            "ignored": reader.vocabulary.ignored,
            "boilerplate": reader.boilerplate.keys,
            "non_answers": reader.non_answers,
        },
        "vocabulary/languages/": {
            name: getattr(reader.languages, name) for name in ("keys", "evidence", "log_prior")
        },
        "network/": {"scales": np.array(network.scales), "weight": network.weight},
        "network/head/": dict(network.head.parameters),
        "network/module/": module.arrays() if module else {},  # type: ignore[attr-defined]
        "calibration/": {"recall_thresholds": found.recall_thresholds},
        "seen/": model.seen,
        "pool/": vars(model.pool) if model.pool else {},
        **{f"views/{name}/": view.arrays for name, view in embedder.views.items()},
    }
    for language, lexicon in enumerate(reader.lexicons):
        groups[f"vocabulary/lexicons/{language}/"] = dict(lexicon.arrays)
    for language, domain in enumerate(found.domains):
        if domain:
            groups[f"calibration/{language}/"] = {"reference": domain.reference}
            groups[f"calibration/{language}/posterior/"] = vars(domain.posterior)
    return sections, {
        prefix + name: array
        for prefix, members in groups.items()
        for name, array in members.items()
        if array is not None
    }


def _settings(
    sections: dict[str, Any],
    encoder: str | None,
    head: Callable[..., Any] | None,
    views: Sequence[type[View]],
) -> Settings:
    """A checkpoint names a user's classes, and the caller must hand them over."""
    values, own = dict(sections["settings"]), {view.name: view for view in views}
    if sections["network"]["own_head"]:
        if head is None:
            raise CheckpointError(
                f"this model has its own head; in Python, load it with head={values['head']}"
            )
        values["head"] = head
    if missing := sections["views"].keys() - VIEWS.keys() - own.keys():
        raise CheckpointError(
            f"this model has its own view, {' and '.join(sorted(missing))}; "
            "in Python, load it with views=[its class]"
        )
    values["views"] = [own.get(name, name) for name in values["views"]]
    if "encoder" in sections["views"]:
        values["encoder"] = encoder or sections["views"]["encoder"]["model"]
    return Settings(**values).validated()


def _assemble(sections: dict[str, Any], arrays: Arrays, settings: Settings, device: str) -> Model:
    widths, scales = sections["network"]["widths"], arrays["network/scales"].tolist()
    network = Network(
        widths, scales, arrays["network/weight"], Top(_group(arrays, "network/head/"))
    )
    if sections["network"]["own_head"]:
        from dacombo.network.modules import with_own_head

        own = _group(arrays, "network/module/")
        network = with_own_head(network, settings, len(sections["classes"]), own)
    pool = _group(arrays, "pool/")
    return Model(
        settings,
        sections["classes"],
        _embedder(sections, arrays, replace(settings, device=device)),
        _group(arrays, "seen/"),
        network,
        _assessment(sections, arrays),
        Pool(**pool) if pool else None,
        sections["assessment"]["language_rows"],
        sections["reading"],
    )


def _embedder(sections: dict[str, Any], arrays: Arrays, settings: Settings) -> Embedder:
    described, saved = sections["vocabulary"], _group(arrays, "vocabulary/")
    lexicons = [_group(saved, f"lexicons/{at}/") for at in range(len(described["languages"]))]
    reader = migrations.READERS[described["reader"]](
        Vocabulary(saved["keys"], settings, saved["ignored"]),
        Boilerplate(saved["boilerplate"]),
        LanguageTable(described["languages"], **_group(saved, "languages/")),
        saved["non_answers"],
        [Lexicon(of) for of in lexicons if of],
    )
    own = {view.name: view for view in settings.views if not isinstance(view, str)}
    kinds = VIEWS | migrations.earlier_views(reader.version) | own
    if encoder := sections["views"].get("encoder"):
        migrations.update_encoder_notes(encoder, settings, reader.version)
    views = {
        name: kinds[name](settings, _group(arrays, f"views/{name}/"), notes)
        for name, notes in sections["views"].items()
    }
    in_pool = np.array(described["pool_coverage"]) if described.get("pool_coverage") else None
    return Embedder(reader, views, np.array(described["usual_coverage"]), in_pool)


def _assessment(sections: dict[str, Any], arrays: Arrays) -> Assessment:
    found, calibrations = sections["assessment"], sections["calibration"]
    domains = [
        domain
        and Domain(
            Calibration(**domain["decision"]),
            Posterior(**_group(arrays, f"calibration/{language}/posterior/")),
            arrays[f"calibration/{language}/reference"],
            domain["pool_texts"],
        )
        for language, domain in enumerate(calibrations["domains"])
    ]
    return Assessment(
        found["source_accuracy"],
        Calibration(**calibrations["source"]),
        domains,
        calibrations["group_sds"],
        arrays.get("calibration/recall_thresholds"),
        found["target"] and Estimates(**found["target"]),
        found["note"],
    )


def _group(arrays: Arrays, prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _checksum(sections: dict[str, Any], tensors: bytes) -> str:
    digest = hashlib.sha256(json.dumps([sections[name] for name in _SECTIONS]).encode())
    digest.update(tensors)
    return digest.hexdigest()
