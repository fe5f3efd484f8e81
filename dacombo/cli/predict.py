"""dacombo predict"""

import re
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from dacombo.cli.file_flags import layout_of
from dacombo.cli.outputs import check_replaceable, write
from dacombo.cli.terminal import tell
from dacombo.config import Settings
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.inference.file_scoring import FileJob, Scorer, Scoring, Tally, Verdicts, score_file
from dacombo.runs.cluster import run_all
from dacombo.tables.accounts import some_lines
from dacombo.tables.decoding import STANDARD_INPUT
from dacombo.tables.readers import existing_file, open_table, suffix_of
from dacombo.tables.table import Batch, Table
from dacombo.tables.texts import BLANK
from dacombo.tables.writers import OUTPUT_SUFFIXES, check_output_name


def run(arguments: Namespace) -> None:
    if not 0 <= arguments.min_confidence <= 1:
        raise DacomboError(f"--min-confidence must be from 0 to 1, not {arguments.min_confidence}")
    if arguments.text and arguments.files:
        raise DacomboError("give files or --text, not both")
    check_device(arguments.device, here=not arguments.scheduler)
    scorer = Scorer(
        Path(arguments.run).resolve(),
        layout_of(arguments),
        arguments.device,
        Settings(encoder=arguments.encoder).validated().encoder,  # a worker has another cwd
        Verdicts(arguments.min_confidence, arguments.probabilities, _recall(arguments.recall)),
        arguments.verbatim,
    )
    files = [
        file if file == STANDARD_INPUT else existing_file(file)
        for file in arguments.files or [STANDARD_INPUT]
    ]
    outputs = _outputs(files, arguments.output, scorer.run) if arguments.output else []
    if outputs and STANDARD_INPUT not in files:
        resume = arguments.resume or bool(arguments.scheduler)
        pairs = zip(files, outputs, strict=True)
        _score_files(
            [FileJob(scorer, *pair, resume, len(files) > 1) for pair in pairs], arguments.scheduler
        )
    elif len(files) > 1 or arguments.scheduler:
        raise DacomboError("several files, or --scheduler, need named files and --output FOLDER")
    else:
        _score_here(scorer, files[0], arguments.text, outputs[0] if outputs else None)


def _recall(word: str | None) -> tuple[str, float] | None:
    if word is None:
        return None
    name, _, share = word.rpartition("=")
    if not (name and re.fullmatch(r"0?\.\d*[1-9]\d*|1(\.0*)?", share)):
        raise DacomboError(
            f"--recall takes a class and a share up to 1, as in negative=0.9, not {word!r}"
        )
    return name, float(share)


def _score_files(jobs: list[FileJob], scheduler: str | None) -> None:
    failed = []
    for tally in run_all(score_file, jobs, scheduler):
        _tell(tally)
        failed += [Path(tally.file).name] * bool(tally.failure)
    if failed:
        raise DacomboError(
            f"{len(failed)} of {len(jobs)} files failed and got no new output "
            f"({', '.join(failed[:10])}); {len(jobs) - len(failed)} scored into "
            f"{jobs[0].output.parent}"
        )


def _score_here(scorer: Scorer, file: str, texts: list[str] | None, output: Path | None) -> None:
    if not texts and file == STANDARD_INPUT and sys.stdin.isatty():
        raise DacomboError("give a file, --text '...', or reviews on standard input")
    model, layout = scorer.load()
    with nullcontext(_typed(texts)) if texts else open_table(file, layout) as table:
        scoring = Scoring(scorer, model, layout, table)
        write(scoring.writer, scoring, output)
    if not texts:
        _tell(scoring.tally)


def _typed(texts: list[str]) -> Table:
    batch = Batch(range(1, len(texts) + 1), [texts])
    return Table("--text", ["text"], iter([batch]), has_header=False)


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
    for path in outputs:
        check_output_name(path)
    check_replaceable(outputs, files, run)
    return outputs


def _tell(tally: Tally) -> None:
    name = "standard input" if tally.file == STANDARD_INPUT else Path(tally.file).name
    if tally.kept or tally.failure:
        tell(f"{name}: {'already scored' if tally.kept else f'failed: {tally.failure}'}")
        return
    predicted = tally.rows - tally.no_review.total() - tally.undecided
    parts = [f"{tally.rows:,} rows", f"{predicted:,} predicted"]
    if tally.undecided:
        parts.append(f"{tally.undecided:,} undecided")
    for reason, count in tally.no_review.items():
        what = "blank" if reason == BLANK else reason
        parts.append(f"{count:,} {what} ({some_lines(tally.first_lines[reason])})")
    tell(f"{name}: {', '.join(parts)}", *(f"  {remark}" for remark in tally.remarks))
