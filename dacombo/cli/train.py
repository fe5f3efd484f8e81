"""dacombo train"""

import sys
from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any

from dacombo.cli.file_flags import layout_of, wanted_classes
from dacombo.cli.terminal import show, tell
from dacombo.config import DATA_KEYS, SETTING_OF_KEY, Settings, check_effect, read_config
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.core.files import user_path
from dacombo.data.corpora import Benchmark, parse_pairs
from dacombo.runs.own_files import OwnFiles
from dacombo.runs.plan import CONFIG, BenchmarkPair, Job, Run, run_name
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
    if arguments.combinations and all(run.result.model.target for run in saved):
        from dacombo.runs.grid import grid_of
        from dacombo.runs.grid_formats import markdown

        show(*markdown(grid_of([run.folder for run in saved])).splitlines())
        tell(f"Saved {len(saved)} runs in {saved[0].folder.parent}")
    else:
        show(*summary(saved))


def _plan(arguments: Namespace) -> list[Job]:
    flags = {key: getattr(arguments, key, None) for key in (*SETTING_OF_KEY, *DATA_KEYS)}
    flags["target_prior"] = _class_mix(arguments.target_prior)
    flags["head"] = arguments.head and list(map(_head, arguments.head))
    flags = {key: value for key, value in flags.items() if value is not None}
    values = (read_config(arguments.config) if arguments.config else {}) | flags
    wanted = {key: values.pop(key) for key in DATA_KEYS if key in values}
    grid = _grid(values, arguments.combinations)
    for settings in grid[0]:
        check_effect(settings, flags)
    check_device(grid[0][0].device, here=not arguments.scheduler)
    if "views" in values:
        from dacombo.views import chosen_views

        chosen_views(grid[0][0])
    if not (arguments.source or arguments.labelled or grid[0][0].starter) and arguments.target:
        raise DacomboError("without the starter there are no labels; give --source or --labelled")
    pairs = _data(arguments, wanted)

    parent = user_path(arguments.out or "runs").resolve()
    is_the_run = arguments.out and len(pairs) * len(grid) * len(grid[0]) == 1
    if_taken = "overwrite" if arguments.overwrite else "refuse" if arguments.out else "number"
    is_named = arguments.config and Path(arguments.config).name != CONFIG  # unlike a run's own
    config = Path(arguments.config).stem if is_named else None

    def run_of(data: Data, settings: Settings) -> Run:
        folder = parent if is_the_run else parent / run_name(data, settings, config, flags)
        return Run(settings, folder, config)

    resume = arguments.resume or bool(arguments.scheduler)
    jobs = [
        Job(data, [run_of(data, settings) for settings in of_seed], if_taken, resume)
        for data in pairs
        for of_seed in grid
    ]
    if len({planned.folder for planned in jobs[0].runs}) < len(jobs[0].runs):
        raise DacomboError("two heads have the same name, which their runs go by; rename one")
    for job in jobs:
        for planned in job.runs:
            if planned.folder == Path.cwd():
                raise DacomboError("--out cannot be the current folder; name a new one")
            if not job.resume:
                job.check_folder(planned.folder)
    return jobs


def _grid(values: dict[str, Any], combines_views: bool) -> list[list[Settings]]:
    """For each seed, the settings that can share their views. The first has them all."""
    heads = _several(values.pop("head", Settings.head))
    seeds = _several(values.pop("seed", Settings.random_state))
    for head in heads:
        if isinstance(head, str) and ":" in head:
            raise DacomboError(
                f"a config never imports code; if you trust its head, add --head {head}"
            )
    by_head = [Settings(**values, head=head).validated() for head in heads]
    views = by_head[0].views
    sizes = range(len(views) - 1, 0, -1) if combines_views else ()
    subsets = [views, *(subset for size in sizes for subset in combinations(views, size))]
    return [
        [
            replace(settings, views=subset, random_state=seed).validated()
            for subset in subsets
            for settings in by_head
        ]
        for seed in seeds
    ]


def _head(word: str) -> Any:
    """A shipped head's name, or what `module:Class` names. Only this flag imports by name."""
    module, colon, name = word.partition(":")
    if not colon:
        return word
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise DacomboError(f"--head takes module:Class, as in my_heads:Gated, not {word!r}")
    if str(Path.cwd()) not in sys.path:  # last, so that no file here stands in for a library
        sys.path.append(str(Path.cwd()))
    try:
        head = getattr(import_module(module), name, None)
    except ImportError as error:
        raise DacomboError(f"--head {word}: {error}") from error
    if getattr(head, "__qualname__", None) != name or not callable(head):
        raise DacomboError(f"--head {word}: {module} has no class named {name}")
    return head


def _data(arguments: Namespace, wanted: dict[str, Any]) -> list[Data]:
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
    if not (extra := str(wanted.get("unlabelled", 0))).isdecimal():
        raise DacomboError(f"--unlabelled must be 0 or more, not {extra}")
    # Extra reviews are Webis's, so asking for them is asking for it.
    corpus = str(wanted.get("corpus", "webis" if int(extra) else ""))
    names = _several(wanted["pair"])
    pairs = _several([pair for name in names for pair in parse_pairs(name, corpus or "webis")])
    benchmark = Benchmark.find(corpus, wanted.get("language"), arguments.data)
    return [BenchmarkPair(benchmark, source, target, int(extra)) for source, target in pairs]


def _several(value: Any) -> list[Any]:
    values = value if isinstance(value, list) and value else [value]
    return [item for index, item in enumerate(values) if item not in values[:index]]


def _class_mix(words: list[str] | None) -> Any:
    if words and all("=" in word for word in words):
        return dict(word.casefold().rsplit("=", 1) for word in words)
    return words
