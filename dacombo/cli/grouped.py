"""What `shares` and `topics` have in common: files in, and a table or a page out."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from dacombo.analysis.cells import WHOLE
from dacombo.analysis.findings import Findings
from dacombo.analysis.sources import Files
from dacombo.analysis.topics import TopicRequest
from dacombo.cli.file_flags import layout_of
from dacombo.cli.outputs import check_replaceable, write
from dacombo.cli.terminal import tell
from dacombo.core.errors import DacomboError
from dacombo.inference.file_scoring import Scorer
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.readers import existing_file, suffix_of
from dacombo.tables.table import Batch, Table
from dacombo.tables.writers import Writer, check_output_name

_BLANK = "(blank)"
_BATCH_ROWS = 10_000
_NAMED_FILES = 3


class GroupedCommand:
    """Checks the arguments and loads the model. `read` then does the work."""

    def __init__(self, arguments: Namespace) -> None:
        by, period = list(filter(None, arguments.by or [])), arguments.period
        run = Path(arguments.run)
        if (period and not by) or (arguments.date_format and not period):
            raise DacomboError("dates need both --by COLUMN and --period, such as --period week")
        files = [of if of == STANDARD_INPUT else existing_file(of) for of in arguments.files]
        if len({Path(file).resolve() for file in files}) < len(files):
            raise DacomboError("a file is given twice, so its rows would count twice")
        self._output = arguments.output and Path(arguments.output)
        self.wants_page = bool(self._output) and suffix_of(self._output.name) in (".html", ".htm")
        if self._output:
            check_replaceable([self._output], files, run)
            if not self.wants_page:
                check_output_name(self._output)
        scorer = Scorer(run, layout_of(arguments), arguments.device, arguments.encoder)
        self.model, layout = scorer.load()
        self.source = Files(files, layout, by, period, arguments.date_format)

    def read(self, wanted: TopicRequest | None = None) -> Findings:
        found = Findings(self.model, self.source, wanted)
        if not len(found.cells):
            names = " and ".join(Path(file).name for file in self.source.files)
            raise DacomboError(f"there is no row with a text in {names}")
        return found

    def write_table(self, columns: Mapping[str, type], rows: Iterable[Mapping[str, Any]]) -> None:
        """A period that is the only grouping is the group too."""

        def batches() -> Iterable[Batch]:
            named = map(self._named, rows)
            while batch := list(islice(named, _BATCH_ROWS)):
                for row in batch:
                    row["group"] = row["group"] or row.get("period") or WHOLE
                yield Batch(range(len(batch)), [[row[name] for row in batch] for name in columns])

        write(Writer(Table("results", [], iter(())), columns), batches(), self._output)

    def write_page(self, found: Findings, label: Any, with_topics: bool) -> None:
        from dacombo.reports.overview import Overview

        names = [Path(file).name for file in self.source.files]
        if len(names) > _NAMED_FILES:
            names = [f"{len(names)} files from {names[0]} to {names[-1]}"]
        grouping = " and ".join(filter(None, [*self.source.group_columns, self.source.period]))
        Overview(
            title=", ".join(names) + (f", by {grouping}" if grouping else ""),
            shares=list(map(self._named, found.shares())),
            label=str(label),
            starts=self.source.starts,
            remarks=self._remarks(found),
            warning=found.drift and found.drift.remark,
            topics=list(map(self._named, found.topics())) if with_topics else None,
        ).write(self._output)

    def tell_remarks(self, found: Findings, of_shares: bool) -> None:
        remarks = self._remarks(found) if of_shares else self._uncounted(found)
        for remark in [*remarks, *([found.drift.remark] if found.drift else [])]:
            tell(remark)

    def _named(self, row: Mapping[str, Any]) -> Any:
        names = {"group": " / ".join(value or _BLANK for value in row["group"])}
        if self.source.period:
            names["period"] = row["period"] or _BLANK
        if "class" in row:
            names["class"] = str(row["class"])
        return {**row, **names}

    def _remarks(self, found: Findings) -> list[str]:
        estimates = self.model.assessment.estimates
        basis = (
            "estimated without target labels; a hundred (dacombo suggest) would narrow the ranges"
        )
        if estimates and estimates.is_measured:
            basis = f"measured on {estimates.labelled_rows:,} labelled rows"
        remarks = [f"Shares have 90% ranges. The classifier's errors are {basis}."]
        if self.source.period:
            remarks.append(
                "A change is clear if its own range leaves out 0. By chance, so does that of "
                "about one unchanged share in ten."
            )
        return remarks + self._uncounted(found)

    def _uncounted(self, found: Findings) -> list[str]:
        left_out = self.source.left_out + Counter({"no answer": found.non_answers})
        remarks = [f"Rows left out ({reason}): {count:,}." for reason, count in left_out.items()]
        if undecided := found.totals.unreadable.sum():
            remarks.append(
                f"Rows undecided (the model knows too few of their words): {undecided:,}. They "
                "count among a group's rows, and each range allows for their being unlike the rest."
            )
        return remarks
