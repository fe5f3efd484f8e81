"""The commands' flags."""

import argparse
from typing import Any, NoReturn

from dacombo import __version__
from dacombo.cli.file_flags import add_labelled, add_layout
from dacombo.config import CHOICES, LOOP_SETTINGS, Settings, describe_settings
from dacombo.core.errors import DacomboError
from dacombo.tables.dates import PERIODS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DacomboError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dacombo", description="Classify reviews in a domain that has no labels.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == "suggest":
            subparser.add_argument("run", nargs="?", help="a model, if you have one yet")
        elif name != "train":
            subparser.add_argument("run", help="a run's folder or a saved model")
        if name not in ("train", "report"):
            subparser.add_argument("--device", default="auto", help="auto, cpu or cuda")
            subparser.add_argument(
                "--encoder", metavar="FOLDER", help="where the model's encoder has moved to"
            )
        return subparser

    _add_training(command("train", "train on a benchmark pair or on your own files"))

    add = (
        predict := command("predict", "add a prediction and a confidence to every row")
    ).add_argument
    add("files", nargs="*", metavar="FILE", help="default: standard input")
    add("--text", action="append", help="a review to score instead of files; may be repeated")
    add(
        "--output", metavar="PATH", help="a file, or a folder for several; default: standard output"
    )
    add(
        "--min-confidence",
        type=float,
        default=0.0,
        metavar="P",
        help="leave less certain rows undecided",
    )
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--recall", metavar="CLASS=SHARE", help="flag enough rows to catch this share of a class")
    add_layout(predict, with_labels=False)
    _add_jobs(predict)

    add = (suggest := command("suggest", "choose the rows that are worth labelling")).add_argument
    add("file")
    add("--rows", type=int, default=100, metavar="N", help="default: %(default)s")
    add("--output", metavar="FILE", help="default: standard output")
    add_labelled(add, "earlier rounds, whose labelled rows are skipped as the model's own are")
    add_layout(suggest, with_labels=False)
    for subparser in (predict, suggest):
        subparser.add_argument(
            "--verbatim",
            action="store_true",
            help="in CSV, put no apostrophe before text like a formula",
        )

    _add_grouping(command("shares", "estimate each class's share and its change, with ranges"))
    topics = command("topics", "list what the rows of a class talk about, and what rose")
    add = topics.add_argument
    add("--class", dest="label", default="negative", metavar="NAME", help="default: %(default)s")
    add("--top", type=int, default=10, metavar="N", help="topics for each group and period")
    _add_grouping(topics)

    evaluate = command("evaluate", "score a model against a labelled file")
    evaluate.add_argument("file")
    evaluate.add_argument(
        "--source-domain", action="store_true", help="leave out the correction for the target"
    )
    add_layout(evaluate)

    explain = command("explain", "show the terms and views behind a prediction")
    explain.add_argument("--text", help="default: standard input")
    explain.add_argument("--top", type=int, default=10, metavar="N", help="how many terms")
    for subparser in (evaluate, explain):
        subparser.add_argument("--json", action="store_true", help="print JSON")

    report = command(
        "report", "write a run's results as an HTML page, or a folder of runs as a table"
    )
    report.add_argument(
        "--output",
        metavar="FILE",
        help=".html; for a table also .md, .tex or .csv. Default: report.html in a run's folder",
    )
    return parser


def _add_grouping(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE")
    add("--by", action="append", metavar="COLUMN", help="group by its values; may be repeated")
    add("--period", choices=PERIODS, help="take the last --by as dates")
    add("--date-format", metavar="FORMAT", help="for ambiguous dates, such as '%%d/%%m/%%Y'")
    add("--output", metavar="FILE", help="a table, or a page if .html; default: standard output")
    add_layout(parser, with_labels=False)


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s --target FILE [--source FILE] [--labelled FILE] [--out DIR] [flags]\n"
        "       %(prog)s --pair SOURCE-TARGET [--config NAME] [--head HEAD ...] [flags]"
    )
    add = parser.add_argument_group("a benchmark").add_argument
    add("--pair", nargs="+", metavar="SOURCE-TARGET", help="such as books-music; several, or all")
    add("--corpus", help="webis (the default), blitzer or sample")
    add("--language", help="en (the default), de, fr or ja")
    add(
        "--data",
        metavar="DIR",
        help="the folder that holds the corpus; default: $DACOMBO_DATA, else the cache",
    )
    add(
        "--unlabelled",
        "--unlabeled",
        type=int,
        metavar="N",
        help="add N of Webis's extra target reviews",
    )

    add = parser.add_argument_group("your own files").add_argument
    add(
        "--source",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="labelled reviews, a domain a file; default: the starter",
    )
    add(
        "--target",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="reviews to adapt to; labels only score",
    )
    add_labelled(add, "target reviews with true labels, to learn from")
    add("--five-classes", action="store_true", help="keep 1-5 stars as five classes")

    add = parser.add_argument_group("the model (flags override the config)").add_argument
    switch = argparse.BooleanOptionalAction
    add(
        "--config", metavar="NAME_OR_FILE", help="default, paper, mlp, english, dann or a TOML file"
    )

    def setting(name: str, flag: str | None = None, remark: str = "", **options: Any) -> None:
        flag = flag or "--" + name.replace("_", "-")
        add(flag, help=describe_settings()[name] + remark, **options)

    own = "; or your module:Class; several share their views"
    setting("head", nargs="+", metavar="HEAD", remark=own)
    setting("encoder", metavar="NAME_OR_FOLDER")
    setting("target_prior", nargs="+", metavar="CLASS=SHARE")
    setting("device")

    add = parser.add_argument_group("output").add_argument
    add(
        "--out",
        metavar="DIR",
        help="the run's folder, or the parent of several; default: under runs/",
    )
    add("--overwrite", action="store_true", help="replace an earlier run of the same name")

    add = parser.add_argument_group("less often: parts of the method, for experiments").add_argument
    setting("views", nargs="+", metavar="VIEW")
    add(
        "--combinations",
        action="store_true",
        help="a run for each view and each combination of them, and their table",
    )
    setting("starter", action=switch)
    setting("adapt", action=switch)
    setting("quantifier", choices=CHOICES["quantifier"])
    setting("distill", action=switch)
    setting("random_state", "--seed", "; several give a run each", nargs="+", type=int, metavar="N")

    add = parser.add_argument_group("less often: the training loop").add_argument
    setting("solver", choices=CHOICES["solver"])
    for name in LOOP_SETTINGS:
        default = getattr(Settings, name)
        kind, metavar = (int, "N") if isinstance(default, int) else (float, "X")
        remark = "" if default is None else f"; default: {default}"
        setting(name, type=kind, metavar=metavar, remark=remark)

    add_layout(parser)
    _add_jobs(parser)


def _add_jobs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("many jobs").add_argument
    add("--resume", action="store_true", help="skip work that the same command has finished")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; implies --resume")
