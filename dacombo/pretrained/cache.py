"""Vectors on disk, by text. SQLite lets runs share the file and survives a kill."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dacombo.core.errors import DacomboError

Vectors = Mapping[str, NDArray[np.float32]]


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


class VectorCache:
    def __init__(self, folder: Path, encoder_identity: str) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # vectors can give texts away
        self.path = folder / f"{_digest(encoder_identity).hex()[:32]}.sqlite"

    def get(self, texts: Sequence[str]) -> Vectors:
        query = "SELECT vector FROM vectors WHERE text_hash = ?"
        with self._transaction() as database:
            rows = {text: database.execute(query, [_digest(text)]).fetchone() for text in texts}
        return {text: np.frombuffer(row[0], np.float32) for text, row in rows.items() if row}

    def put(self, vectors: Vectors) -> None:
        rows = [(_digest(text), vector.tobytes()) for text, vector in vectors.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector BLOB)"
                )
                yield database
        except sqlite3.Error as error:
            raise DacomboError(
                f"cannot use the vector cache {self.path} ({error}); it is safe to delete"
            ) from error
