"""Texts with their labels, and the account of how a file's rows became them."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dacombo.core.inputs import identity
from dacombo.tables.spelling import LabelMap


@dataclass
class Reviews:
    name: str
    texts: list[str] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # where each text starts in its file
    columns: list[str] = field(default_factory=list)
    label_column: str | None = None
    label_map: LabelMap = field(default_factory=LabelMap)
    left_out: dict[str, list[int]] = field(default_factory=partial(defaultdict, list))
    remarks: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)

    def add(self, text: str, label: str | None, line: int) -> None:
        if not text.strip():
            self.left_out["blank text"].append(line)
            return
        self.texts.append(text)
        self.labels.append(label)
        self.lines.append(line)

    def without(self, identities: Set[int]) -> "Reviews":
        """Just the texts and labels of the other rows."""
        kept = [at for at, text in enumerate(self.texts) if identity(text) not in identities]
        return Reviews(self.name, [self.texts[at] for at in kept], [self.labels[at] for at in kept])

    def account(
        self, source: Set[int] = frozenset(), pool: Set[int] = frozenset()
    ) -> dict[str, Any]:
        """Rows read, used and left out, and the lines whose texts a model was trained on."""
        keys = list(zip(self.lines, map(identity, self.texts), strict=True))
        first_lines = {key: line for line, key in reversed(keys)}
        return {
            "file": self.name,
            "read": len(self) + sum(map(len, self.left_out.values())),
            "used": len(self),
            "left_out": dict(self.left_out),
            "repeated": [line for line, key in keys if first_lines[key] != line],
            "in_source": [line for line, key in keys if key in source],
            "in_pool": [line for line, key in keys if key in pool],
            "remarks": self.remarks,
        }


def texts_of(files: list[Reviews]) -> list[str]:
    return [text for file in files for text in file.texts]


def labels_of(files: list[Reviews]) -> list[str | None]:
    return [label for file in files for label in file.labels]


def with_headline(headline: str, body: str) -> str:
    """The headline, if there is one, on a first line, and the body on one more."""
    headline = headline.replace("\r", " ").replace("\n", " ").strip()
    body = body.replace("\r", " ").replace("\n", " ").strip()
    return f"{headline}\n{body}" if headline and body else headline or body
