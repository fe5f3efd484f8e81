"""dacombo train"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from dacombo.cli.arguments import layout_of
from dacombo.cli.terminal import show, table, tell
from dacombo.config import DATA_KEYS, SETTING_OF_KEY, Settings, read_config
from dacombo.core.devices import check_device
from dacombo.core.errors import DacomboError
from dacombo.core.files import user_path
from dacombo.data.corpora import Benchmark, parse_pairs
from dacombo.runs import wording
from dacombo.runs.plan import BenchmarkPair, Data, Job, OwnFiles, Run, run_name
from dacombo.tables.readers import existing_file


def run(arguments: Namespace) -> None:
    jobs = _plan(arguments)
    from dacombo.runs.cluster import run_all
    from dacombo.runs.experiment import run_job

    results = [metrics for done in run_all(run_job, jobs, arguments.scheduler) for metrics in done]
    if len({metrics["pair"] for metrics in results}) == 1:
        tell(*(line for file in results[0]["files"] for line in wording.account(file)), "")
    show(*_summary(results))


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
    check_device(grid[0][0].device)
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
    if arguments.source:
        for flag in (*DATA_KEYS, "unlabelled"):
            if getattr(arguments, flag):
                raise DacomboError(
                    f"--{flag} is for a benchmark, and --source for your own files; give one"
                )
        sources, targets = (
            list(map(existing_file, files or [])) for files in (arguments.source, arguments.target)
        )
        return [OwnFiles(sources, targets, layout_of(arguments), arguments.five_classes)]
    if arguments.target or "pair" not in wanted:
        raise DacomboError(
            "give --pair (such as books-music, or all), or --source FILE --target FILE"
        )
    if arguments.unlabelled < 0:
        raise DacomboError(f"--unlabelled must be 0 or more, not {arguments.unlabelled}")
    # Extra reviews are Webis's, so asking for them is asking for it.
    corpus = wanted.get("corpus", "webis" if arguments.unlabelled else None)
    pairs = parse_pairs(wanted["pair"], corpus or "webis")
    benchmark = Benchmark.find(corpus, wanted.get("language"), arguments.data)
    return [BenchmarkPair(benchmark, *pair, arguments.unlabelled) for pair in pairs]


def _several(value: Any) -> list[Any]:
    values = value if isinstance(value, list) and value else [value]
    return [item for index, item in enumerate(values) if item not in values[:index]]


def _class_mix(words: list[str] | None) -> Any:
    if words and all("=" in word for word in words):
        return dict(word.casefold().rsplit("=", 1) for word in words)
    return words


def _summary(results: list[dict[str, Any]]) -> Iterator[str]:
    first = results[0]
    several_seeds = len({metrics["seed"] for metrics in results}) > 1

    def baseline(metrics: dict[str, Any]) -> float | None:
        return (metrics["baseline"]["target"] or {}).get("accuracy")

    rows = [
        [
            metrics["pair"],
            metrics["head"] + f" (seed {metrics['seed']})" * several_seeds,
            wording.with_interval(metrics["source"]),
            wording.with_interval(metrics["target"]),
            wording.percent(baseline(metrics)),
            wording.percent(metrics["estimated_target_accuracy"]),
        ]
        for metrics in results
    ]
    for head in dict.fromkeys(metrics["head"] for metrics in results):
        figures = [
            [
                metrics["source_accuracy"],
                metrics["target_accuracy"],
                baseline(metrics),
                metrics["estimated_target_accuracy"],
            ]
            for metrics in results
            if metrics["head"] == head
        ]
        if len(figures) > 1:
            means = (
                None if None in column else mean(column) for column in zip(*figures, strict=True)
            )
            rows.append(["mean", head, *map(wording.percent, means)])
    yield f"{wording.heading(first)}. Accuracy in percent, with 95% intervals."
    target = "target (transductive)" if first["transductive"] else "target"
    yield from table(["pair", "head", "source", target, "baseline", "estimate"], rows)
    yield "baseline: source-only bag of words, on the target; estimate: without target labels"
    for metrics in results:
        folder = Path(metrics["folder"])
        shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        yield f"\n{'Kept' if metrics.get('kept') else 'Saved'} {shown}"
        yield from (f"  {line}" for line in wording.estimates(metrics))
        if (scored := metrics["target"]) and scored["majority_accuracy"] > 0.6:
            yield f"  On the target: {wording.beside_majority(scored)}"
