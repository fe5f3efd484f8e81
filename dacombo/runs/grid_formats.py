"""A grid as Markdown, LaTeX, CSV or HTML, by the output's name."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.core.files import atomic_file
from dacombo.reports import page
from dacombo.runs.grid import Cell, Grid
from dacombo.tables.table import Table, batch_of
from dacombo.tables.writers import Writer

_LATEX_NAMES = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_CSV_COLUMNS = {"pair": str, "set_up": str, "mean": float, "sd": float, "seeds": int, "p": float}


def write_grid(grid: Grid, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        rows = _records(grid)
        Writer(Table(path.name, [], iter(())), _CSV_COLUMNS).to_file(
            path, [batch_of(range(len(rows)), rows)]
        )
    elif suffix in (".html", ".htm"):
        header, *rows = _cells(grid, str, " ± ", "{}")
        page.write(path, "Results", [page.paragraphs([grid.caption]), page.table(header, rows)])
    elif suffix in (".md", ".tex"):
        with atomic_file(path) as draft:
            draft.write_text((markdown if suffix == ".md" else _latex)(grid), "utf-8", "replace")
    else:
        raise DacomboError(f"cannot write {path.name}; choose from .md, .tex, .csv, .html")


def markdown(grid: Grid) -> str:
    header, *rows = _cells(
        grid, lambda text: re.sub(r"[\\`*_<>|&(]", r"\\\g<0>", text), " ± ", "**{}**"
    )
    lines = [header, ["---", *["---:"] * len(grid.columns)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{grid.caption}\n"


def _latex(grid: Grid) -> str:
    def escape(text: str) -> str:
        return re.sub(
            r"[&%$#_{}\\~^<>|]",
            lambda mark: (
                f"\\text{name}{{}}" if (name := _LATEX_NAMES.get(mark[0])) else "\\" + mark[0]
            ),
            text,
        )

    def line(row: list[str]) -> str:
        # The \\ or the rule before it would take a leading [ or * as its own argument.
        guard = "{}" if row[0].lstrip().startswith(("[", "*")) else ""
        return guard + " & ".join(row) + r" \\"

    header, *rows = map(line, _cells(grid, escape, r" $\pm$ ", r"\textbf{{{}}}"))
    pairs = len(grid.rows) - (len(grid.rows) > 1)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        f"\\caption{{{escape(grid.caption)}}}",
        f"\\begin{{tabular}}{{l{'r' * len(grid.columns)}}}",
        *(r"\toprule", header, r"\midrule", *rows[:pairs]),
        *([r"\midrule", *rows[pairs:]] if rows[pairs:] else []),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _cells(grid: Grid, escape: Callable[[str], str], plus_minus: str, bold: str) -> list[list[str]]:
    def shown(cell: Cell | None, row: list[Cell | None]) -> str:
        if not cell:
            return "-"
        is_best = len(row) > 1 and cell.mean == max(other.mean for other in row if other)
        figure = (bold if is_best else "{}").format(f"{cell.mean:.1f}")
        return figure if cell.deviation is None else f"{figure}{plus_minus}{cell.deviation:.1f}"

    table = [["pair", *map(escape, grid.columns)]]
    table += [
        [escape(pair), *(shown(cell, row) for cell in row)] for pair, row in grid.rows.items()
    ]
    if any(p is not None for p in grid.p_values):
        table.append(
            [
                "p",
                *(
                    "-" if p is None else escape("<0.001") if p < 0.001 else f"{p:.3f}"
                    for p in grid.p_values
                ),
            ]
        )
    return table


def _records(grid: Grid) -> list[list[Any]]:
    """One cell a row, unrounded. The last pair, or the mean, has the p-values."""
    last = list(grid.rows)[-1]
    return [
        [pair, name, cell.mean, cell.deviation, cell.seeds, p if pair == last else None]
        for pair, row in grid.rows.items()
        for name, cell, p in zip(grid.columns, row, grid.p_values, strict=True)
        if cell
    ]
