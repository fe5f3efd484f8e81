"""dacombo train"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from dacombo.cli.file_flags import layout_of, wanted_classes
from dacombo.cli.terminal import show, tell
from dacombo.config import DATA_KEYS, SETTING_OF_KEY, Settings, read_config
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.core.files import user_path
from dacombo.data.corpora import Benchmark, parse_pairs
from dacombo.runs.own_files import OwnFiles
from dacombo.runs.plan import BenchmarkPair, Job, Run, run_name
from dacombo.runs.task import Data
from dacombo.tables.accounts import describe_account
from dacombo.tables.readers import existing_file


def run(arguments: Namespace) -> None:
    jobs = _plan(arguments)
    from dacombo.cli.summary import summary
    from dacombo.runs.cluster import run_all
    from dacombo.runs.experiment import run_job

    saved = [run for done in run_all(run_job, jobs, arguments.scheduler) for run in done]
    if len({run.result.pair for run in saved}) == 1:
        tell(*(line for file in saved[0].result.files for line in describe_account(file)), "")
    show(*summary(saved))


def _plan(arguments: Namespace) -> list[Job]:
    flags = {key: getattr(arguments, key, None) for key in (*SETTING_OF_KEY, *DATA_KEYS)}
    flags["target_prior"] = _class_mix(arguments.target_prior)
    values = read_config(arguments.config) if arguments.config else {}
    values |= {key: value for key, value in flags.items() if value is not None}
    wanted = {key: str(values.pop(key)) for key in DATA_KEYS if key in values}
    heads, seeds = (
        _several(values.pop("head", Settings.head)),
        _several(values.pop("seed", Settings.random_state)),
    )
    grid = [
        [Settings(**values, head=head, random_state=seed).validated() for head in heads]
        for seed in seeds
    ]
    check_device(grid[0][0].device, here=not arguments.scheduler)
    if "views" in values:
        from dacombo.views import chosen_views

        chosen_views(grid[0][0])
    if not (arguments.source or arguments.labelled or grid[0][0].starter) and arguments.target:
        raise DacomboError("without the starter there are no labels; give --source or --labelled")
    pairs = _data(arguments, wanted)

    parent = user_path(arguments.out or "runs").resolve()
    is_the_run = arguments.out and len(pairs) * len(heads) * len(seeds) == 1
    jobs = [
        Job(
            data,
            [
                Run(
                    settings,
                    parent if is_the_run else parent / run_name(data, settings, arguments.config),
                )
                for settings in by_head
            ],
            if_taken="overwrite"
            if arguments.overwrite
            else "refuse"
            if arguments.out
            else "number",
            resume=arguments.resume or bool(arguments.scheduler),
        )
        for data in pairs
        for by_head in grid
    ]
    for job in jobs:
        for planned in job.runs:
            if planned.folder == Path.cwd():
                raise DacomboError("--out cannot be the current folder; name a new one")
            if not job.resume:
                job.check_folder(planned.folder)
    return jobs


def _data(arguments: Namespace, wanted: dict[str, str]) -> list[Data]:
    if arguments.source or arguments.target or arguments.labelled:
        for flag in DATA_KEYS:
            if getattr(arguments, flag):
                raise DacomboError(
                    f"--{flag} is for a benchmark, so it cannot go with files of your own"
                )
        if arguments.five_classes and not (arguments.source or arguments.labelled):
            raise DacomboError("--five-classes needs --source or --labelled; the starter has three")
        sources, targets, labelled = (
            list(map(existing_file, files or []))
            for files in (arguments.source, arguments.target, arguments.labelled)
        )
        return [
            OwnFiles(sources, targets, layout_of(arguments), wanted_classes(arguments), labelled)
        ]
    if "pair" not in wanted:
        raise DacomboError(
            "give --pair (such as books-music, or all), or --target FILE and maybe --source FILE"
        )
    if not (extra := wanted.get("unlabelled", "0")).isdecimal():
        raise DacomboError(f"--unlabelled must be 0 or more, not {extra}")
    # Extra reviews are Webis's, so asking for them is asking for it.
    corpus = wanted.get("corpus", "webis" if int(extra) else None)
    pairs = parse_pairs(wanted["pair"], corpus or "webis")
    benchmark = Benchmark.find(corpus, wanted.get("language"), arguments.data)
    return [BenchmarkPair(benchmark, *pair, int(extra)) for pair in pairs]


def _several(value: Any) -> list[Any]:
    values = value if isinstance(value, list) and value else [value]
    return [item for index, item in enumerate(values) if item not in values[:index]]


def _class_mix(words: list[str] | None) -> Any:
    if words and all("=" in word for word in words):
        return dict(word.casefold().rsplit("=", 1) for word in words)
    return words
