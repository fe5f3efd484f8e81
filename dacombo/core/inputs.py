"""Checks on what callers hand over, the limits of size, and batching within them."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sized
from numbers import Real
from typing import Any, TypeVar

from dacombo.core.errors import DacomboError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_CLASSES = 50
MAX_TRAINING_CHARACTERS = 1_000_000_000  # keeps every sparse index within 32 bits
T = TypeVar("T")


def check_length(text: str, where: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise DacomboError(
            f"{where} has {len(text):,} characters; the limit for a text is {MAX_TEXT_CHARACTERS:,}"
        )


def check_classes(classes: Sized, where: str) -> None:
    if len(classes) > MAX_CLASSES:
        raise DacomboError(
            f"{where} has {len(classes):,} different labels; the limit is {MAX_CLASSES} classes"
        )


def as_texts(texts: Iterable[Any], name: str = "texts") -> list[str]:
    """Any sequence of str as a list. None and NaN are blank texts."""
    if isinstance(texts, str | bytes):
        raise DacomboError(f"{name} must be a list of texts, not a single string; write [text]")
    if (
        len(getattr(texts, "shape", [0])) != 1
        or isinstance(texts, dict | set)
        or not isinstance(texts, Iterable)
    ):
        raise DacomboError(
            f"{name} must be a sequence of texts, such as one column of a table, "
            f"not {type(texts).__name__} {getattr(texts, 'shape', '')}".strip()
        )
    checked = list(texts)
    for index, text in enumerate(checked):
        if not isinstance(text, str):
            if not is_missing(text):
                raise DacomboError(
                    f"{name}[{index}] is {type(text).__name__}, not str: {text!r:.40}"
                )
            checked[index] = ""
        elif len(text) > MAX_TEXT_CHARACTERS:
            check_length(text, f"{name}[{index}]")
    return checked


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, Real) and math.isnan(value)
    return bool(value is None or is_nan or type(value).__name__ in ("NAType", "NaTType"))  # pandas'


def batches(
    items: Iterable[T],
    characters: int = 4_000_000,
    count: int = 20_000,
    size: Callable[[Any], int] = len,
) -> Iterator[list[T]]:
    """At least one list, each of about so many characters and at most so many items."""
    batch: list[T] = []
    total = 0
    for item in items:
        if total >= characters or len(batch) == count:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    yield batch


def identity(text: str) -> int:
    """A 64-bit digest, the same for texts that differ only in letter case or spacing."""
    squeezed = text.casefold().encode(errors="surrogatepass").translate(None, b" \t\r\n")
    return int.from_bytes(hashlib.blake2b(squeezed, digest_size=8).digest(), signed=True)


def as_labels(labels: Iterable[Any], name: str = "labels") -> list[Any]:
    """Plain Python values, which a checkpoint can hold."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise DacomboError(f"{name} must be a sequence with one for each text, not {labels!r:.40}")
    if isinstance(labels, dict) or hasattr(labels, "columns"):  # these iterate over their names
        raise DacomboError(
            f"{name} must be one column, with a value for each text, not a whole "
            f"{type(labels).__name__}; write table['NAME']"
        )
    return [_plain(label) for label in labels]


def _plain(value: Any) -> Any:
    # NumPy would turn a time in nanoseconds into an integer.
    is_time = type(value).__name__ == "datetime64"
    return value.tolist() if hasattr(value, "tolist") and not is_time else value
