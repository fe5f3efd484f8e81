"""Texts -> sentence vectors, in batches by length and at the precision the hardware is best at."""

import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from dacombo.core.errors import DacomboError, import_extra
from dacombo.core.files import read_json
from dacombo.pretrained import int8
from dacombo.pretrained.cache import Vectors
from dacombo.pretrained.locate import files_in
from dacombo.pretrained.tokenizer import own_tokenizer

_BATCH_TOKENS = {"cpu": 384, "cuda": 32768}  # a core's cache holds little more
_SPECIAL_TOKENS = 4
# A lower precision must keep each of these texts this close to its float32 vector.
_LEAST_COSINE = 0.95
_PROBES = (
    "Great value!",
    "not bad, but I expected more for $40 :(",
    "The battery died after two days, and nobody answers the phone.",
    "Das Zimmer war sauber und das Personal sehr freundlich.",
)


class SentenceEncoder:
    def __init__(
        self,
        folder: Path,
        device: torch.device,
        max_tokens: int,
        precision: str = "auto",
        prompt: str | None = None,
    ) -> None:
        self.device = device
        self.precision = fastest_precision(device) if precision == "auto" else precision
        self.model = _load(folder, device)
        self.prompt = own_prompt(folder, str(folder)) if prompt is None else prompt
        self.tokenizer = own_tokenizer(self.model.tokenizer)
        limit = min(max_tokens, self.model.max_seq_length or max_tokens)
        self.budget = limit - self.tokenizer.length(self.prompt) - _SPECIAL_TOKENS
        self.width: int = self.model.get_embedding_dimension()
        self._tokenising = threading.Lock()
        if precision != "auto" or self.precision == "float32":
            self._lower_precision()
        elif not self._survives_lower_precision():
            self.model, self.precision = _load(folder, device), "float32"

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors, by text."""
        shortened = {text: self.shorten(text) for text in texts}
        batches = list(self._batches(shortened))

        def forward(batch: list[str]) -> Any:
            with self._tokenising:
                features = self.model.preprocess([shortened[t] for t in batch], prompt=self.prompt)
            features = {
                key: value.to(self.device) if torch.is_tensor(value) else value
                for key, value in features.items()
            }
            with torch.inference_mode():
                vectors = self.model(features)["sentence_embedding"][:, : self.width].float()
                return torch.nn.functional.normalize(vectors).cpu().numpy()

        cores = torch.get_num_threads()
        if self.device.type == "cpu" and len(batches) > 1:
            # A batch for each core beats all cores on each batch by a quarter.
            pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
            try:
                results = list(pool.map(forward, batches))
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(cores)
        else:
            results = [forward(batch) for batch in batches]
        return {
            text: vector
            for batch, vectors in zip(batches, results, strict=True)
            for text, vector in zip(batch, vectors, strict=True)
        }

    def shorten(self, text: str) -> str:
        """Cut the middle out of a long review: its verdict is usually at one of the ends."""
        return self.tokenizer.shorten(text, self.budget)

    def _lower_precision(self) -> None:
        if self.precision == "int8":
            int8.quantise(self.model)
        elif self.precision == "bfloat16":
            self.model.to(torch.bfloat16)

    def _survives_lower_precision(self) -> bool:
        exact = self.encode(_PROBES)
        try:
            self._lower_precision()
            rough = self.encode(_PROBES)
        except (AttributeError, TypeError, RuntimeError):  # it needs a layer or kernel we lack
            return False
        return all(exact[text] @ rough[text] >= _LEAST_COSINE for text in _PROBES)

    def _batches(self, shortened: dict[str, str]) -> Iterator[list[str]]:
        # On a CPU only texts of one length share a batch. Padding changes the last bits of a sum,
        # and int8 rounding would magnify that.
        step = 1 if self.device.type == "cpu" else 32
        lengths = {
            text: -(-self.tokenizer.length(self.prompt + short) // step) * step
            for text, short in shortened.items()
        }
        longest_first = sorted(lengths, key=lengths.__getitem__, reverse=True)
        for length, group in groupby(longest_first, key=lengths.__getitem__):
            texts = list(group)
            size = max(1, _BATCH_TOKENS[self.device.type] // max(length, 1))
            yield from (texts[start : start + size] for start in range(0, len(texts), size))


def fastest_precision(device: torch.device) -> str:
    if device.type == "cuda":  # older GPUs only emulate bfloat16
        return "bfloat16" if torch.cuda.get_device_capability(device)[0] >= 8 else "float32"
    return "int8" if int8.is_supported() else "float32"


def own_prompt(folder: Path, name: str) -> str:
    """The prompt that the model in `folder`, known as `name`, wants before a classifier's input."""
    file = folder / "config_sentence_transformers.json"
    config = read_json(file) if file.is_file() else {}
    prompts = {key.lower(): prompt for key, prompt in config.get("prompts", {}).items() if prompt}
    for key in ("classification", (config.get("default_prompt_name") or "").lower()):
        if key in prompts:
            return str(prompts[key])
    # The E5 family asks for "query: " in its model cards alone.
    if re.search(r"(?<![a-z0-9])e5[-_](small|base|large)", name.lower()):
        return "query: "
    return str(prompts.get("query", ""))


def _load(folder: Path, device: torch.device) -> Any:
    library = import_extra("sentence_transformers", "encoder")
    # Modules other than the transformer fall back on a pickle, and no option stops them.
    for pickle in files_in(folder, "*_model.bin"):
        safe = pickle.with_name(pickle.stem.removeprefix("pytorch_") + ".safetensors")
        if not any((folder / f"{safe}{ending}").is_file() for ending in ("", ".index.json")):
            raise DacomboError(
                f"{folder / pickle} holds pickled weights, which are never loaded; if you trust "
                "the model, SentenceTransformer(folder).save(new_folder) converts it"
            )
    bars = import_extra("transformers", "encoder").logging
    users_hook = bars.set_tqdm_hook(lambda make, args, kw: make(*args, **kw | {"disable": True}))
    try:
        model = library.SentenceTransformer(
            str(folder),
            device=str(device),
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True},
        )
    except Exception as error:  # a broken model can fail anywhere in three libraries
        raise DacomboError(
            f"cannot load {folder} as a sentence-transformers model with safetensors weights "
            f"and no code of its own: {str(error).partition(chr(10))[0]}"
        ) from error
    finally:
        bars.set_tqdm_hook(users_hook)
    return model.eval().to(torch.float32)
