"""dacombo shares"""

from argparse import Namespace
from collections import Counter
from collections.abc import Hashable
from datetime import date
from pathlib import Path

from dacombo.cli.file_flags import layout_of
from dacombo.cli.outputs import check_replaceable, write
from dacombo.cli.terminal import tell
from dacombo.core.errors import DacomboError
from dacombo.inference.file_scoring import Scorer
from dacombo.inference.model import Model
from dacombo.inference.shares import ShareTally
from dacombo.tables import dates
from dacombo.tables.columns import check_names, columns_named
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.layout import Layout
from dacombo.tables.readers import existing_file, open_table, suffix_of
from dacombo.tables.table import Batch, Table, column_texts
from dacombo.tables.texts import TextColumns
from dacombo.tables.writers import Writer, check_output_name

_COLUMNS = {"group": str, "rows": int, "class": str, "share": float, "low": float, "high": float}
_NO_GROUP = "(blank)"


def run(arguments: Namespace) -> None:
    if (arguments.period and not arguments.by) or (arguments.date_format and not arguments.period):
        raise DacomboError("dates need both --by COLUMN and --period, such as --period week")
    file = arguments.file if arguments.file == STANDARD_INPUT else existing_file(arguments.file)
    output = arguments.output and Path(arguments.output)
    is_page = bool(output) and suffix_of(output.name) in (".html", ".htm")
    if output:
        check_replaceable([output], [file], Path(arguments.run))
        if not is_page:
            check_output_name(output)
    scorer = Scorer(Path(arguments.run), layout_of(arguments), arguments.device, arguments.encoder)
    model, layout = scorer.load()
    tally, left_out = _tally(model, file, layout, arguments)
    starts: dict[Hashable, date] = {}
    if period := arguments.period:
        days = dates.read_days([str(day) for day in tally.groups], f"the column {arguments.by!r}")
        begun = {text: dates.period_start(day, period) for text, day in days.items()}
        starts = {dates.period_name(start, period): start for start in begun.values()}
        tally.merge({text: dates.period_name(start, period) for text, start in begun.items()})
    tally.merge({"": _NO_GROUP})
    if not (shares := tally.shares()):
        raise DacomboError(f"{arguments.file} has no row with a text")
    remarks = _remarks(model, tally, left_out)
    if is_page:
        from dacombo.runs.share_chart import write_chart

        title = Path(file).name + f" by {period or arguments.by}" * bool(arguments.by)
        write_chart(output, title, shares, starts, remarks)
    else:
        columns = [
            [kind(row[name]) for row in shares]  # type: ignore[literal-required]
            for name, kind in _COLUMNS.items()
        ]
        table = Table("shares", [], iter(()))
        write(Writer(table, _COLUMNS), [Batch(range(len(shares)), list(columns))], output)
    tell(*remarks)


def _tally(
    model: Model, file: str, layout: Layout, arguments: Namespace
) -> tuple[ShareTally, Counter[str]]:
    tally, left_out = ShareTally(model, will_merge=bool(arguments.period)), Counter[str]()
    with open_table(file, layout) as table:
        check_names(layout.named, table.columns, table.name)
        by = columns_named(table.columns, arguments.by)
        if arguments.by and len(by) != 1:
            raise DacomboError(
                f"--by needs one column of {table.name} named {arguments.by!r}; "
                f"its columns are: {', '.join(table.columns[:50]):.500}"
            )
        for batch, texts, no_review in TextColumns(table, layout):
            left_out.update(no_review.values())
            kept = [at for at in range(len(texts)) if at not in no_review]
            cells = [batch.columns[by[0]][at] if by else "all" for at in kept]
            if arguments.period:
                groups = [dates.day_as_written(cell, arguments.date_format) for cell in cells]
            else:
                groups = [cell.strip() for cell in column_texts(cells)]
            tally.add(model.score([texts[at] for at in kept]), groups)
    return tally, left_out


def _remarks(model: Model, tally: ShareTally, left_out: Counter[str]) -> list[str]:
    estimates = model.assessment.estimates
    basis = "estimated without target labels; a hundred (dacombo suggest) would narrow the ranges"
    if estimates and estimates.is_measured:
        basis = f"measured on {estimates.labelled_rows:,} labelled rows"
    remarks = [f"Shares have 90% ranges. The classifier's errors are {basis}."]
    left_out = left_out + Counter({"no answer": tally.non_answers})
    remarks += [f"Rows left out ({reason}): {count:,}." for reason, count in left_out.items()]
    if undecided := tally.unreadable.total():
        remarks.append(
            f"Rows undecided (the model knows too few of their words): {undecided:,}. They "
            "count in `rows`, and each range allows for their being unlike the rest."
        )
    return remarks
