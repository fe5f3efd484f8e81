"""Which of a table's columns hold the text, the headline and the label."""

import re
import unicodedata
from collections.abc import Sequence

from dacombo.core.errors import DacomboError
from dacombo.tables.layout import Layout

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
    "headline": ("headline reviewheadline reviewtitle reviewstitle reviewsummary summary",),
    "label": ("label labels sentiment polarity ラベル", _STAR_NAMES, "class target y"),
}
_TEXT_NAMES = frozenset(" ".join(_USUAL_NAMES["text"]).split())
# As often the product's name as the review's headline, so only the user can say.
_TITLE_NAMES = ["title", "titre", "titel", "タイトル"]


def names_text(cell: str, layout: Layout) -> bool:
    is_usual = len(cell) < 200 and _plain(cell) in _TEXT_NAMES
    return is_usual or bool(columns_named([cell], layout.column("text")))


def names_stars(column: str | None) -> bool:
    return _plain(column or "") in _STAR_NAMES.split()


def titles(columns: Sequence[str]) -> list[str]:
    return [columns[index] for index in _among(columns, _TITLE_NAMES)]


def find_column(role: str, columns: Sequence[str], layout: Layout, file: str) -> int | None:
    """The column named, else the one with a usual name, else None. Doubt is an error."""
    named = layout.column(role)
    if named == "":
        return None
    matches = columns_named(columns, named)
    for names in _USUAL_NAMES[role]:
        matches = matches or _among(columns, names.split())
    if len(matches) > 1:
        rivals = " and ".join(repr(columns[index]) for index in matches[:5])
        raise missing_column(role, columns, file, f"{rivals}, and either could be the {role}")
    return matches[0] if matches else None


def check_names(named: dict[str, str], columns: Sequence[str], file: str) -> None:
    for role, name in named.items():
        if name and not columns_named(columns, name):
            raise missing_column(role, columns, file, f"no column {name!r}")


def columns_named(columns: Sequence[str], name: str | None) -> list[int]:
    if not name:
        return []
    exact = [index for index, column in enumerate(columns) if column == name]
    return exact or _among(columns, [_plain(name)])


def missing_column(role: str, columns: Sequence[str], file: str, problem: str = "") -> DacomboError:
    listed = ", ".join(f"{name:.40}" for name in columns[:50])
    advice = f"Name one with --{role}-column"
    if {"data", "annotations"} <= set(columns):
        advice = "From Label Studio, export JSON-MIN or CSV"
    elif role == "text":
        advice += (
            "; if those are not names, delete a title, add a header, or give --header LINE|none"
        )
    return DacomboError(
        f"{file} has {problem or f'no {role} column that dacombo recognises'}; "
        f"its columns are: {listed}. {advice}"
    )


def _among(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(columns) if _plain(name) in names]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name
