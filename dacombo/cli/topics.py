"""dacombo topics"""

from argparse import Namespace

from dacombo.analysis.topics import TopicRequest
from dacombo.cli.grouped import GroupedCommand
from dacombo.cli.terminal import tell

_COLUMNS = {
    "group": str,
    "period": str,
    "topic": str,
    "rows": int,
    "share": float,
    "rising": bool,
    "examples": str,  # a list in JSON, and its JSON in other formats
}


def run(arguments: Namespace) -> None:
    command = GroupedCommand(arguments)
    wanted = TopicRequest.checked(command.model, arguments.label, arguments.top)
    found, label = command.read(wanted), command.model.classes[wanted.column]
    if command.wants_page:
        command.write_page(found, label, with_topics=True)
    else:
        command.write_table(_COLUMNS, topics := found.topics())
        if not topics:
            tell(f"No phrase recurs in the rows that the model takes for {label}.")
    command.tell_remarks(found, of_shares=command.wants_page)
