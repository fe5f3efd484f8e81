"""p: the vectors of a frozen, pretrained sentence encoder."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from dacombo.config import Settings, cache_folder
from dacombo.core.arrays import Floats, Singles
from dacombo.core.devices import choose_device
from dacombo.core.errors import import_extra
from dacombo.core.progress import bar
from dacombo.core.sparse import Block
from dacombo.text.documents import Documents
from dacombo.views.base import View, standardise

if TYPE_CHECKING:
    import torch

    from dacombo.pretrained.encoder import SentenceEncoder

_TEXTS_PER_SAVE = {"cpu": 256, "cuda": 8192}  # the most that an interruption loses
_REVIEW_CHARACTERS = 800  # shorter texts count for less, so that more of them share a length
# Multilingual BERT has 119,547 tokens, 27,825 of them in other scripts than Latin. English DeBERTa
# has as many tokens, so a twentieth of this number must be in other scripts.
_MULTILINGUAL_TOKENS = 100_000


@lru_cache(maxsize=2)
def _open(
    folder: Path, revision: str, device: "torch.device", tokens: int, precision: str, prompt: str
) -> "SentenceEncoder":
    """Six pairs load the weights once. The revision is here to tell a changed folder apart."""
    from dacombo.pretrained.encoder import SentenceEncoder

    return SentenceEncoder(folder, device, tokens, precision, prompt)


@dataclass(eq=False)
class Pretrained(View):
    name = switch = "encoder"
    runs_alone = True
    folder: Path = field(init=False)
    is_restored: bool = field(init=False)

    def __post_init__(self) -> None:
        import_extra("torch", "encoder")
        from dacombo.pretrained.encoder import own_prompt
        from dacombo.pretrained.locate import locate

        name, notes, prompt = str(self.settings.encoder), self.notes, self.settings.encoder_prompt
        self.is_restored = bool(notes)
        self.folder, notes["revision"] = locate(name, notes.get("revision"), notes.get("files"))
        if not self.is_restored:
            notes["prompt"] = own_prompt(self.folder, name) if prompt is None else prompt
        notes["model"] = name

    @classmethod
    def is_saved(cls, settings: Settings) -> bool:
        return not settings.distill

    @classmethod
    def is_multilingual(cls, settings: Settings) -> bool:
        tokenizer = cls(settings)._encoder.tokenizer
        is_large = tokenizer.size >= _MULTILINGUAL_TOKENS
        return is_large and tokenizer.non_latin_tokens >= _MULTILINGUAL_TOKENS // 20

    @classmethod
    def fit(cls, documents: Documents, settings: Settings) -> tuple[Self, Singles]:
        from dacombo.pretrained.locate import hash_files

        view = cls(settings)
        encoder = view._encoder
        view.notes |= {
            "files": hash_files(view.folder),
            "precision": encoder.precision,
            "multilingual": "yes" if cls.is_multilingual(settings) else "no",
        }
        vectors = view._encode(documents)
        view.arrays["mean"] = vectors.mean(0)
        return view, standardise(vectors, view.arrays["mean"])

    def embed(self, documents: Documents) -> Singles:
        return standardise(self._encode(documents), self.arrays["mean"])

    def coverage(self, block: Block) -> Floats | float:
        assert isinstance(block, np.ndarray)
        return block.any(1).astype(float) if self.notes.get("multilingual") == "yes" else 0.0

    @property
    def _encoder(self) -> "SentenceEncoder":
        from dacombo.pretrained.encoder import fastest_precision

        device = choose_device(self.settings.device)
        notes, precision = self.notes, self.settings.encoder_precision
        if self.is_restored and precision == "auto":
            # Keep the training's precision where this device has it.
            has_it = notes["precision"] in (fastest_precision(device), "float32")
            precision = notes["precision"] if has_it else precision
        tokens = self.settings.encoder_tokens
        return _open(self.folder, notes["revision"], device, tokens, precision, notes["prompt"])

    def _encode(self, documents: Documents) -> Singles:
        from dacombo.pretrained.cache import VectorCache

        encoder, revision = self._encoder, self.notes["revision"]
        # Tokenisers refuse the lone surrogates that broken JSON exports hold.
        texts = [
            " ".join(text.encode(errors="replace").decode().split()) for text in documents.cleaned
        ]
        vectors = {"": np.zeros(encoder.width, np.float32)}
        cache = None
        if documents.in_training:
            identity = f"{revision}|{encoder.precision}|{encoder.budget}|{encoder.prompt}"
            cache = VectorCache(cache_folder() / "vectors", identity)
            vectors |= cache.get(texts)
        missing = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        shortness = _REVIEW_CHARACTERS * len(missing) // max(1, sum(map(len, missing)))
        size = _TEXTS_PER_SAVE[encoder.device.type] * min(max(1, shortness), 8)
        for start in bar(range(0, len(missing), size), "encoding", unit_scale=size, unit="text"):
            encoded = encoder.encode(missing[start : start + size])
            vectors |= encoded
            if cache:
                cache.put(encoded)
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, encoder.width)
