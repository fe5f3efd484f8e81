"""Progress bars, off unless the caller asks for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
_wanted = ContextVar("progress_bars", default=False)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show bars for long work within the block, if standard error is a terminal."""
    token = _wanted.set(True)
    try:
        yield
    finally:
        _wanted.reset(token)


def bar(items: Iterable[T] | None, description: str, **options: Any) -> "tqdm[T]":
    disable = None if _wanted.get() else True
    return tqdm(items, description, disable=disable, leave=False, delay=0.3, **options)
