"""dacombo report"""

from argparse import Namespace
from pathlib import Path

from dacombo.cli.terminal import show
from dacombo.runs.grid import read_grid
from dacombo.runs.grid_formats import markdown, write_grid
from dacombo.runs.plan import METRICS, check_outside_model
from dacombo.runs.report import write_report


def run(arguments: Namespace) -> None:
    folder, output = Path(arguments.run), arguments.output and Path(arguments.output)
    if output:
        check_outside_model(output, folder)
    wants_table = bool(output) and output.suffix.lower() in (".md", ".tex", ".csv")
    if (folder / METRICS).is_file() and not wants_table:
        show(f"Wrote {write_report(folder, output)}")
    elif output:
        write_grid(read_grid(folder), output)
        show(f"Wrote {output}")
    else:
        show(*markdown(read_grid(folder)).splitlines())
