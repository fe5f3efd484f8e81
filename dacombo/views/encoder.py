"""p: the vectors of a frozen, pretrained sentence encoder."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from dacombo.config import Settings, cache_folder
from dacombo.core.progress import bar
from dacombo.pretrained.cache import VectorCache
from dacombo.pretrained.encoder import SentenceEncoder
from dacombo.pretrained.locate import locate
from dacombo.text.vocabulary import Documents
from dacombo.views.base import View, standardise

_TEXTS_PER_SAVE = {"cpu": 256, "cuda": 8192}  # the most that an interruption loses


@lru_cache(maxsize=2)
def _open(
    folder: Path,
    revision: str,
    device: torch.device,
    tokens: int,
    precision: str,
    prompt: str | None,
) -> SentenceEncoder:
    """Six pairs load the weights once. The revision is here to tell a changed folder apart."""
    return SentenceEncoder(folder, device, tokens, precision, prompt)


@dataclass(eq=False)
class Pretrained(View):
    name = switch = "encoder"
    folder: Path = field(init=False)

    def __post_init__(self) -> None:
        name = str(self.settings.encoder)
        self.folder, self.notes["revision"] = locate(name, self.notes.get("revision"))
        self.notes["model"] = name

    @classmethod
    def is_saved(cls, settings: Settings) -> bool:
        return not settings.distill

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Tensor]:
        view = cls(settings, {})
        vectors = view._encode(documents)
        view.tensors["mean"] = vectors.mean(0)
        return view, standardise(vectors, view.tensors["mean"])

    def embed(self, documents: Documents) -> Tensor:
        return standardise(self._encode(documents), self.tensors["mean"])

    def _encode(self, documents: Documents) -> Tensor:
        device, settings, revision = documents.words.device, self.settings, self.notes["revision"]
        encoder = _open(
            self.folder,
            revision,
            device,
            settings.encoder_tokens,
            settings.encoder_precision,
            settings.encoder_prompt,
        )
        # Tokenisers refuse the lone surrogates that broken JSON exports hold.
        texts = [
            " ".join(text.encode(errors="replace").decode().split()) for text in documents.texts
        ]
        vectors = {"": np.zeros(encoder.width, np.float32)}
        cache = None
        if documents.in_training:
            identity = f"{revision}|{encoder.precision}|{encoder.budget}|{encoder.prompt}"
            cache = VectorCache(cache_folder() / "vectors", identity)
            vectors |= cache.get(texts)
        missing = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        size = _TEXTS_PER_SAVE[device.type]
        for start in bar(range(0, len(missing), size), "encoding", unit_scale=size, unit="text"):
            encoded = encoder.encode(missing[start : start + size])
            vectors |= encoded
            if cache:
                cache.put(encoded)
        rows = np.array([vectors[text] for text in texts], np.float32).reshape(-1, encoder.width)
        return torch.from_numpy(rows).to(device)
