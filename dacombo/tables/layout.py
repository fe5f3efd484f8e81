"""What the user has said of their files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dacombo.tables.spelling import LabelMap

ROLES = ("text", "headline", "label")


@dataclass(frozen=True)
class FileOptions:
    """None leaves the matter to the file."""

    encoding: str = "utf-8"
    header: range | None = None  # its lines; empty for none
    quotes: str | None = None  # "standard", "backslash" or "none"
    sheet: str | None = None
    pad_rows: bool = False
    label_map: LabelMap = field(default_factory=LabelMap)


@dataclass(frozen=True)
class Layout:
    named: dict[str, str] = field(default_factory=dict)  # role -> column; "" for none
    files: dict[str, FileOptions] = field(default_factory=dict)  # by absolute path
    remembered: dict[str, str] = field(default_factory=dict)  # as named, but need not exist
    groups: tuple[str, ...] = ()  # the columns that rows are grouped by
    is_pool: bool = False  # so no label, or lack of one, may turn a first row into a header

    def of(self, file: str) -> FileOptions:
        return self.files.get(str(Path(file).absolute()), FileOptions())

    def column(self, role: str) -> str | None:
        return self.named.get(role, self.remembered.get(role))

    def remembering(self, reading: dict[str, Any]) -> "Layout":
        """With the columns that a model's training named, as `Model.reading` holds them."""
        return replace(self, remembered=reading.get("columns", {}))
