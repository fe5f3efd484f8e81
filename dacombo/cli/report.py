"""dacombo report"""

from argparse import Namespace
from pathlib import Path

from dacombo.cli.terminal import show
from dacombo.runs.report import write_report


def run(arguments: Namespace) -> None:
    show(f"Wrote {write_report(Path(arguments.run), arguments.output and Path(arguments.output))}")
