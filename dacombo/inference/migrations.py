"""All that checkpoints of earlier formats need to keep their probabilities."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dacombo.config import Settings
from dacombo.core.arrays import Floats, Singles
from dacombo.core.errors import import_extra
from dacombo.core.inputs import identity
from dacombo.core.sparse import Block, segment_sums
from dacombo.inference.calibration import DRAWS, standard_normals
from dacombo.text.documents import Documents, by_chunk
from dacombo.text.lookup import Lookup
from dacombo.text.tokens import PUNCTUATION, Hashes, Tokens, tokenize
from dacombo.views.base import View
from dacombo.views.reader import Reader

Sections = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def migrate(version: int, sections: Sections, arrays: Arrays) -> None:
    """In place, to the current format."""
    if version < 2:
        _from_format_1(sections, arrays)
    if version < 3:
        _from_format_2(sections, arrays)


def _from_format_1(sections: Sections, arrays: Arrays) -> None:
    settings, target = sections["settings"], sections["assessment"]["target"]
    settings["starter"], sections["network"]["own_head"] = False, False
    sections.setdefault("reading", {})
    sections["vocabulary"]["reader"] = 1
    arrays["vocabulary/keys"] = arrays["vocabulary/keys"].view(np.uint64)
    arrays["network/scales"] = arrays.pop("network/concatenation.scales")
    arrays["network/weight"] = arrays.pop("network/head.weight")
    for name in [name for name in arrays if name.startswith("network/head.")]:
        arrays[name.replace(".", "/")] = arrays.pop(name)
    arrays["views/doc2vec/steps"] = np.array(6 if settings["doc2vec_trainer"] == "gensim" else 2)
    arrays["seen/labelled"] = np.zeros(0, np.int64)
    if "seen/pool_echoes" in arrays:
        arrays["self_influence/keys"] = arrays["seen/pool"]
        arrays["self_influence/logits"] = arrays.pop("seen/pool_echoes")

    # It held no doubt about its calibration, and gets what is usual between unlike domains.
    slope, bias = (sections["calibration"]["target"][name] for name in ("slope", "bias"))
    noise, even = standard_normals(len(bias) + 1), [1 / len(bias)] * len(bias)
    arrays["calibration/posterior/slopes"] = slope * np.exp(0.45 * noise[:, 0])
    arrays["calibration/posterior/biases"] = bias + 0.37 * noise[:, 1:]
    mix = target["class_mix"] if target else even
    arrays["calibration/posterior/priors"] = np.tile(mix, (DRAWS, 1))


def _from_format_2(sections: Sections, arrays: Arrays) -> None:
    vocabulary, calibration = sections["vocabulary"], sections["calibration"]
    vocabulary.setdefault("reader", 2)
    vocabulary |= {"usual_coverage": [vocabulary["usual_coverage"]], "languages": ["unknown"]}
    for name in ("ignored", "boilerplate", "non_answers", "languages/keys"):
        arrays[f"vocabulary/{name}"] = np.zeros(0, np.uint64)
    arrays["vocabulary/languages/evidence"] = np.zeros((0, 1), np.float32)
    arrays["vocabulary/languages/log_prior"] = np.zeros(1, np.float32)

    keys = arrays.pop("self_influence/keys", np.zeros(0, np.int64)).view(np.uint64)
    if len(keys):
        order = keys.argsort()
        arrays["pool/keys"] = arrays["pool/originals"] = keys[order]
        arrays["pool/self_influence"] = arrays.pop("self_influence/logits")[order]
    if arrays.pop("self_influence/by_identity", False):  # format 1, saved again as format 2
        vocabulary["reader"] = 1

    posterior = {
        name: arrays.pop(f"calibration/posterior/{name}") for name in ("slopes", "biases", "priors")
    }
    found = sections["assessment"]
    accuracy = found["target"]["accuracy"] if found["target"] else found["source_accuracy"]
    arrays |= {f"calibration/0/posterior/{name}": draws for name, draws in posterior.items()}
    arrays["calibration/0/reference"] = _made_up_pool(accuracy, **posterior)
    calibration["domains"] = [{"decision": calibration.pop("target"), "pool_texts": len(keys)}]
    calibration["group_sds"] = [0.4, 0.15]
    found["language_rows"] = {}


def update_encoder_notes(notes: dict[str, str], settings: Settings, reader_version: int) -> None:
    """In place. If the encoder's files are those that an earlier hash pinned, they get today's."""
    if reader_version == Reader.version and "files" in notes:
        return
    from dacombo.pretrained import locate

    revision = notes["revision"]
    commit = None if revision.startswith(locate.HASH) else revision
    folder = locate.folder_of(str(settings.encoder), commit)
    if "prompt" not in notes:  # format 1 left it to the name that the model was trained under
        import_extra("torch", "encoder")
        from dacombo.pretrained.encoder import own_prompt

        stated = settings.encoder_prompt
        notes["prompt"] = own_prompt(folder, notes["model"]) if stated is None else stated
    notes.setdefault("precision", "auto")

    if commit and "files" not in notes:  # only the hub client's records can vouch for a copy
        records = folder.glob(".cache/huggingface/download/*.safetensors.metadata")
        commits = {record.read_text().partition("\n")[0] for record in records}
        is_the_same = (commits or {folder.resolve().name}) == {commit}
    else:
        files = locate.files_in(folder, *locate.MODEL_FILES)
        if "files" not in notes:  # format 1 hashed other runtimes' files too, and no template
            found = (of for kind in locate.MODEL_FILES[:4] for of in folder.rglob(kind))
            relative = (path.relative_to(folder) for path in found)
            files = [path for path in relative if "/." not in f"/{path.as_posix()}"]
        # Up to format 2, the files' order was the system's, and Windows ignores case.
        orders = {tuple(sorted(files, key=kind)) for kind in (PurePosixPath, PureWindowsPath)}
        hashes = (locate.hash_of(folder, order) for order in orders)
        is_the_same = notes.get("files", revision) in hashes
    if is_the_same:
        notes["files"] = locate.hash_files(folder)


def _made_up_pool(accuracy: float, slopes: Floats, biases: Floats, priors: Floats) -> Floats:
    """Logits of normal classes, at the mix and about the accuracy that were estimated."""
    mix, rows = priors.mean(0), 2 * DRAWS
    classes = np.searchsorted(mix.cumsum(), (np.arange(rows) + 0.5) / rows).clip(0, len(mix) - 1)
    gap = np.sqrt(2) * NormalDist().inv_cdf(min(max(accuracy, 0.6), 0.99))
    points = gap * np.eye(len(mix))[classes] + np.tile(standard_normals(len(mix)), (2, 1))
    logits: Floats = (gap * points + np.log(mix) - np.median(biases, 0)) / np.median(slopes)
    return logits


class _Format2Reader(Reader):
    """It took texts as they came, and knew one again by its tokens in any order."""

    version: ClassVar[int] = 2

    def cleaned(self, chunk: Sequence[str]) -> Sequence[str]:
        return chunk

    def read(self, chunk: Sequence[str], spell: bool = True) -> Documents:
        documents = self.vocabulary.read(chunk)
        documents.fingerprints = self._fingerprints(documents)
        return documents

    def _fingerprints(self, documents: Documents) -> Hashes:
        tokens = documents.tokens or tokenize(documents.texts, self.vocabulary.mecab)[0]
        running = np.concatenate([np.zeros(1, np.uint64), tokens.hashes.cumsum()])
        return np.diff(running.take(tokens.text_bounds))


class _Format1Reader(_Format2Reader):
    version: ClassVar[int] = 1

    def _fingerprints(self, documents: Documents) -> Hashes:
        found = [identity(text) if text.strip() else 0 for text in documents.texts]
        return np.array(found, np.int64).view(np.uint64)


READERS: dict[int, type[Reader]] = {
    reader.version: reader for reader in (Reader, _Format2Reader, _Format1Reader)
}


class _Format2Polarity(View):
    """One table of English words, and negation that reached three tokens."""

    name = "polarity"

    def embed(self, documents: Documents) -> Singles:
        if documents.tokens:
            return self._columns(documents.tokens)
        return np.concatenate(
            by_chunk(lambda chunk: self._columns(tokenize(chunk)[0]), documents.texts, self.name)
        )

    def coverage(self, block: Block) -> Floats:
        assert isinstance(block, np.ndarray)
        found: Floats = np.interp(np.minimum(abs(block[:, 0]), block[:, 1]), (0.2, 0.3), (0, 1))
        return found

    def _columns(self, tokens: Tokens) -> Singles:
        places, rows = self._lookup.find(tokens.hashes)
        polarity, negates = self.arrays["polarity"].take(rows), self.arrays["negates"].take(rows)
        # A clause's tokens get consecutive numbers, and the next clause starts beyond any reach.
        clauses = ((tokens.kinds == PUNCTUATION).cumsum() + tokens.parts).take(places)
        numbers = (clauses + 1) * 4 + places
        since_negation = numbers - np.maximum.accumulate(numbers * negates)
        signed = np.where((since_negation <= 3) & ~negates, -polarity, polarity)
        offsets = places.searchsorted(tokens.text_bounds)
        net, size = segment_sums(signed, offsets), segment_sums(abs(polarity), offsets)
        return np.array([net / (size + 3), size / (np.diff(tokens.text_bounds) + 3)], np.float32).T

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.arrays["keys"])


def earlier_views(reader_version: int) -> dict[str, type[View]]:
    """The views that worked otherwise for a model of that format."""
    return {_Format2Polarity.name: _Format2Polarity} if reader_version < 3 else {}
