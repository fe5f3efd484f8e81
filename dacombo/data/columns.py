"""Which of a table's columns hold the text, the headline and the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dacombo.errors import DacomboError

# Names in lower case without separators. A later group counts only if no earlier one is there.
_STAR_NAMES = (
    "rating ratings stars star starrating overall overallrating reviewrating reviewsrating "
    "reviewscore score note bewertung sterne 評価"
)
_USUAL_NAMES = {
    "text": (
        "text reviewtext reviewstext reviewbody reviewcontent review reviews body texte avis "
        "texto rezension 本文 レビュー",
        "content comment comments sentence message feedback tweet document commentaire kommentar",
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

    def could_be_header(self, cells: Sequence[str]) -> bool:
        names = {*" ".join(_USUAL_NAMES["text"]).split(), _plain(self.text_column or "text")}
        return any(len(cell) < 200 and _plain(cell) in names for cell in cells)


def find_column(
    role: str, columns: Sequence[str], named: str | None, file: str, strict: bool
) -> int | None:
    """The column named, else the one with a usual name, else None. Doubt is an error.

    Unless `strict`, a name that this file lacks gives way to the usual ones.
    """
    if named == "":
        return None
    matches = []
    if named is not None:
        matches = [index for index, name in enumerate(columns) if name == named] or _among(
            columns, [_plain(named)]
        )
        if strict and not matches:
            raise missing_column(role, columns, file, f"no column {named!r}")
    for names in _USUAL_NAMES[role]:
        matches = matches or _among(columns, names.split())
    if len(matches) > 1:
        rivals = " and ".join(repr(columns[index]) for index in matches)
        raise missing_column(role, columns, file, f"{rivals}, and either could be the {role}")
    return matches[0] if matches else None


def missing_column(role: str, columns: Sequence[str], file: str, problem: str = "") -> DacomboError:
    listed = ", ".join(f"{name:.40}" for name in columns[:50])
    return DacomboError(
        f"{file} has {problem or f'no {role} column that dacombo recognises'}; "
        f"its columns are: {listed}. Name one with --{role}-column"
    )


def names_stars(column: str | None) -> bool:
    return _plain(column or "") in _STAR_NAMES.split()


def _among(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(columns) if _plain(name) in names]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name
