"""dacombo shares"""

from argparse import Namespace

from dacombo.analysis.shares import CHANGE_COLUMNS
from dacombo.cli.grouped import GroupedCommand


def run(arguments: Namespace) -> None:
    command = GroupedCommand(arguments)
    found, classes = command.read(), command.model.classes
    if command.wants_page:
        label = "negative" if "negative" in classes else classes[0]
        command.write_page(found, label, with_topics=False)
    else:
        columns: dict[str, type] = {"group": str}
        if arguments.period and command.source.group_columns:
            columns["period"] = str
        columns |= {"rows": int, "class": str, "share": float, "low": float, "high": float}
        if arguments.period:
            columns |= dict.fromkeys(CHANGE_COLUMNS, float)
        command.write_table(columns, found.shares())
    command.tell_remarks(found, of_shares=True)
