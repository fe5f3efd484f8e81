"""dacombo predict"""

import os
import sys
from argparse import Namespace
from contextlib import nullcontext, suppress
from pathlib import Path

from dacombo.cli.file_flags import layout_of
from dacombo.cli.terminal import printable, tell
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.inference.file_scoring import FileJob, Scorer, Scoring, Tally, score_file
from dacombo.runs.cluster import run_all
from dacombo.runs.plan import check_outside_model
from dacombo.tables.accounts import some_lines
from dacombo.tables.readers import STANDARD_INPUT, existing_file, open_table, suffix_of
from dacombo.tables.table import Table
from dacombo.tables.writers import OUTPUT_SUFFIXES, check_output_name


def run(arguments: Namespace) -> None:
    if not 0 <= arguments.min_confidence <= 1:
        raise DacomboError(f"--min-confidence must be from 0 to 1, not {arguments.min_confidence}")
    if arguments.text and arguments.files:
        raise DacomboError("give files or --text, not both")
    check_device(arguments.device)
    scorer = Scorer(
        Path(arguments.run).resolve(),
        layout_of(arguments),
        arguments.device,
        arguments.encoder,
        arguments.min_confidence,
        arguments.verbatim,
    )
    files = [
        file if file == STANDARD_INPUT else existing_file(file)
        for file in arguments.files or [STANDARD_INPUT]
    ]
    outputs = _outputs(files, arguments.output, scorer.run) if arguments.output else []
    if outputs and STANDARD_INPUT not in files:
        resume = arguments.resume or bool(arguments.scheduler)
        jobs = [FileJob(scorer, *paths, resume) for paths in zip(files, outputs, strict=True)]
        for tally in run_all(score_file, jobs, arguments.scheduler):
            _tell(tally)
    elif len(files) > 1 or arguments.scheduler:
        raise DacomboError("several files, or --scheduler, need named files and --output FOLDER")
    else:
        _score_here(scorer, files[0], arguments.text, outputs[0] if outputs else None)


def _score_here(scorer: Scorer, file: str, texts: list[str] | None, output: Path | None) -> None:
    if not texts and file == STANDARD_INPUT and sys.stdin.isatty():
        raise DacomboError("give a file, --text '...', or reviews on standard input")
    typed = Table(["text"], enumerate(([text] for text in texts or []), 1), has_header=False)
    with nullcontext(typed) if texts else open_table(file, scorer.layout) as table:
        scoring = Scoring(scorer, table, "--text" if texts else file)
        if output:
            scoring.writer.to_file(output, scoring)
        else:
            escape = printable if sys.stdout.isatty() else str
            scoring.writer.delimited(lambda rows: sys.stdout.write(escape(rows)), ",", scoring)
    if not texts:
        _tell(scoring.tally)


def _outputs(files: list[str], output: str, run: Path) -> list[Path]:
    path = Path(output).absolute()
    if len(files) == 1 and not path.is_dir() and not output.endswith("/"):
        outputs = [path]
    elif path.is_file():
        raise DacomboError(f"with several files, --output is a folder, but {output} is a file")
    else:
        names = ["scored" if file == STANDARD_INPUT else file for file in files]
        outputs = [
            path / (Path(file).name + ".csv" * (suffix_of(file) not in OUTPUT_SUFFIXES))
            for file in names
        ]
    if len(set(outputs)) < len(outputs):
        raise DacomboError("two inputs have the same name, so their outputs would too; rename one")
    inputs = [Path(file).stat() for file in files if file != STANDARD_INPUT]
    with suppress(OSError, ValueError):  # standard input may be no file at all
        inputs.append(os.fstat(sys.stdin.fileno()))
    taken = {(found.st_dev, found.st_ino) for found in inputs}
    for path in outputs:
        check_output_name(path)
        check_outside_model(path, run)
        if path.is_file() and (path.stat().st_dev, path.stat().st_ino) in taken:
            raise DacomboError(
                f"{path} is an input and would be overwritten; choose another --output"
            )
    return outputs


def _tell(tally: Tally) -> None:
    name = "standard input" if tally.file == STANDARD_INPUT else Path(tally.file).name
    if tally.kept:
        tell(f"{name}: already scored")
        return
    parts = [f"{tally.rows:,} rows", f"{tally.rows - tally.blank - tally.undecided:,} predicted"]
    if tally.undecided:
        parts.append(f"{tally.undecided:,} undecided")
    if tally.blank:
        parts.append(f"{tally.blank:,} blank ({some_lines(tally.blank_lines)})")
    tell(f"{name}: {', '.join(parts)}", *(f"  {remark}" for remark in tally.remarks))
