"""Which of a table's columns hold the text, the headline and the label."""

import re
import unicodedata
from collections.abc import Sequence

from dacombo.core.errors import DacomboError
from dacombo.tables.layout import Layout
from dacombo.tables.table import Table

# Names in lower case without separators. A later group counts only if no earlier one is there.
_STAR_NAMES = (
    "rating ratings stars star starrating overall overallrating reviewrating reviewsrating "
    "reviewstars reviewscore score note bewertung sterne 評価"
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
_ALL_NAMES = {role: set(" ".join(groups).split()) for role, groups in _USUAL_NAMES.items()}
# As often the product's name as the review's headline, so only the user can say.
_TITLE_NAMES = ["title", "titre", "titel", "タイトル"]


def names_role(cell: str, layout: Layout, *roles: str) -> bool:
    """Whether a cell is a usual name for such a column, or the name that the user gave."""
    is_usual = len(cell) < 200 and any(_plain(cell) in _ALL_NAMES[role] for role in roles)
    return is_usual or any(columns_named([cell], layout.column(role)) for role in roles)


def names_stars(column: str | None) -> bool:
    return _plain(column or "") in _STAR_NAMES.split()


def titles(columns: Sequence[str]) -> list[str]:
    return [columns[index] for index in _among(columns, _TITLE_NAMES)]


def find_column(role: str, table: Table, layout: Layout) -> int | None:
    """The column named, else the one with a usual name, else None. Doubt is an error."""
    named, columns = layout.column(role), table.columns
    if named == "":
        return None
    matches = columns_named(columns, named)
    for names in _USUAL_NAMES[role]:
        usual = _among(columns, names.split())
        matches = matches or [at for at in usual if columns[at] not in table.nested]
    if len(matches) > 1:
        rivals = " and ".join(repr(columns[index]) for index in matches[:5])
        raise missing_column(role, columns, table.name, f"{rivals}; either could be the {role}")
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
    elif "json" in file.lower().rpartition("/")[2]:
        advice += "; a dotted name, such as content.label, reaches into an object"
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
