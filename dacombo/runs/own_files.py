"""A user's files -> the data of a run."""

import re
from dataclasses import dataclass
from pathlib import Path

from dacombo.core.errors import DacomboError
from dacombo.runs.task import Task
from dacombo.tables.columns import Layout
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_scoring, label_sources


@dataclass(frozen=True)
class OwnFiles:
    sources: list[str]
    targets: list[str]
    layout: Layout
    five_classes: bool = False

    @property
    def description(self) -> dict[str, str]:
        source, target = (
            "+".join(
                re.sub(r"\W+", "_", Path(file).name.partition(".")[0])[:24] for file in files[:2]
            )
            for files in (self.sources, self.targets)
        )
        return {"corpus": "files", "pair": f"{source}-{target}" if target else source}

    def read(self) -> Task:
        files = [read_reviews(file, self.layout, True, alone=False) for file in self.sources]
        pool = [read_reviews(file, self.layout, False, alone=False) for file in self.targets]
        columns = dict.fromkeys(name for file in [*files, *pool] for name in file.columns)
        self.layout.check_names(list(columns), "the data")
        sources = label_sources(files, self.five_classes)
        classes = sorted({label for source in sources for label in source.labels if label})
        tests = []
        for reviews in pool:
            try:
                if any(reviews.labels):
                    tests.append(label_for_scoring(reviews, classes))
            except DacomboError as error:  # target labels must not so much as stop a fit
                reviews.remarks.append(f"not scored: {error}")
        return Task(sources, pool, target_tests=tests, transductive=bool(tests))
