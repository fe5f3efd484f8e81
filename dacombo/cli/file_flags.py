"""The flags that say how to read users' files."""

import argparse

from dacombo.tables.columns import Layout


def add_layout(parser: argparse.ArgumentParser, with_labels: bool = True) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--text-column", metavar="NAME")
    add("--headline-column", metavar="NAME", help="'' for none")
    if with_labels:
        add("--label-column", metavar="NAME")
    add("--encoding", default=Layout.encoding, help="default: %(default)s")


def layout_of(arguments: argparse.Namespace) -> Layout:
    label_column = getattr(arguments, "label_column", None)
    return Layout(
        arguments.text_column, label_column, arguments.headline_column, arguments.encoding
    )
