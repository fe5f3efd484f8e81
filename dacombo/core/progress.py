"""Progress bars, off unless the caller asks for them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_wanted = ContextVar("progress_bars", default=False)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show bars for long work within the block, if standard error is a terminal."""
    token = _wanted.set(True)
    try:
        yield
    finally:
        _wanted.reset(token)


def bars_are_shown() -> bool:
    return bool(_wanted.get() and sys.stderr and sys.stderr.isatty())


class _Hidden:
    """Importing tqdm only to hide it would add a fifth to the time of scoring one review."""

    def update(self, count: int) -> None: ...

    def __enter__(self) -> "_Hidden":
        return self

    def __exit__(self, *error: object) -> None: ...


def bar(items: Iterable[Any] | None, description: str, **options: Any) -> Any:
    """Over `items`, or without them a context whose `update` counts."""
    if not bars_are_shown():
        return _Hidden() if items is None else items
    from tqdm import tqdm

    return tqdm(items, description, leave=False, delay=0.3, **options)
