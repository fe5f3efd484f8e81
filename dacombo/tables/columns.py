"""Which of a table's columns hold the text, the headline and the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dacombo.core.errors import DacomboError

# Names in lower case without separators. A later group counts only if no earlier one is there.
_STAR_NAMES = (
    "rating ratings stars star starrating overall overallrating reviewrating reviewsrating "
    "reviewscore score note bewertung sterne 評価"
)
_USUAL_NAMES = {
    "text": (
        "text reviewtext reviewstext reviewbody reviewcontent review body texte avis "
        "texto rezension 本文 レビュー",
        "content comment comments reviews sentence message feedback tweet document commentaire "
        "kommentar",
    ),
    "headline": (
        "headline reviewheadline reviewtitle reviewstitle reviewsummary summary",
        "title titre titel タイトル",
    ),
    "label": (
        "label labels sentiment polarity ラベル",
        _STAR_NAMES,
        "class target y",
    ),
}


@dataclass(frozen=True)
class Layout:
    """What the user has said of their files."""

    text_column: str | None = None
    label_column: str | None = None
    headline_column: str | None = None  # "" for none
    encoding: str = "utf-8"

    def names_text(self, cell: str) -> bool:
        names = {*" ".join(_USUAL_NAMES["text"]).split(), _plain(self.text_column or "text")}
        return len(cell) < 200 and _plain(cell) in names

    def check_names(self, columns: Sequence[str], file: str) -> None:
        """A named column must exist, if only in one of several files."""
        named = {
            "text": self.text_column,
            "headline": self.headline_column,
            "label": self.label_column,
        }
        for role, name in named.items():
            if name and not _named(columns, name):
                raise missing_column(role, columns, file, f"no column {name!r}")


def find_column(role: str, columns: Sequence[str], named: str | None, file: str) -> int | None:
    """The column named, else the one with a usual name, else None. Doubt is an error."""
    if named == "":
        return None
    matches = _named(columns, named) if named else []
    for names in _USUAL_NAMES[role]:
        matches = matches or _among(columns, names.split())
    if len(matches) > 1:
        rivals = " and ".join(repr(columns[index]) for index in matches)
        raise missing_column(role, columns, file, f"{rivals}, and either could be the {role}")
    return matches[0] if matches else None


def _named(columns: Sequence[str], name: str) -> list[int]:
    exact = [index for index, column in enumerate(columns) if column == name]
    return exact or _among(columns, [_plain(name)])


def missing_column(role: str, columns: Sequence[str], file: str, problem: str = "") -> DacomboError:
    listed = ", ".join(f"{name:.40}" for name in columns[:50])
    return DacomboError(
        f"{file} has {problem or f'no {role} column that dacombo recognises'}; "
        f"its columns are: {listed}. Name one with --{role}-column, "
        "or add a header line if it has none"
    )


def names_stars(column: str | None) -> bool:
    return _plain(column or "") in _STAR_NAMES.split()


def _among(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(columns) if _plain(name) in names]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name
