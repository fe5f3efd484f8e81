"""A user's files -> the data of a run."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dacombo.core.errors import DacomboError
from dacombo.runs.task import Task
from dacombo.tables.columns import check_names, columns_named
from dacombo.tables.exports import read_reviews
from dacombo.tables.labels import label_for_scoring, label_training
from dacombo.tables.layout import Layout
from dacombo.tables.reviews import Reviews


@dataclass(frozen=True)
class OwnFiles:
    sources: list[str]
    targets: list[str]
    layout: Layout
    wanted_classes: int | None = None  # 3 or 5, if the user asked for that many
    labelled: list[str] = field(default_factory=list)  # target rows with true labels

    @property
    def description(self) -> dict[str, str]:
        sides = (
            "+".join(
                re.sub(r"\W+", "_", Path(file).name.partition(".")[0])[:24] for file in files[:2]
            )
            for files in (self.sources or self.labelled, self.targets)
        )
        return {"corpus": "files", "pair": "-".join(filter(None, sides))}

    def read(self) -> Task:
        layout = self.layout
        sources = [read_reviews(file, layout, "needed", alone=False) for file in self.sources]
        labelled = [read_reviews(file, layout, "added", alone=False) for file in self.labelled]
        pool = [read_reviews(file, layout, "optional", alone=False) for file in self.targets]
        # Without sources, a named label column can only be the target's, and may not stop a fit.
        needed = {role: name for role, name in layout.named.items() if sources or role != "label"}
        check_names(needed, _columns([*sources, *labelled, *pool]), "the data")
        classes, sources, labelled = label_training(sources, labelled, self.wanted_classes)
        tests = []
        for reviews in pool:
            try:
                if any(reviews.labels):
                    tests.append(label_for_scoring(reviews, classes))
                elif not sources:
                    check_names({"label": layout.named.get("label", "")}, reviews.columns, "it")
            except DacomboError as error:  # target labels must not so much as stop a fit
                reviews.remarks.append(f"not scored: {error}")
        return Task(
            sources,
            pool,
            target_tests=tests,
            transductive=bool(tests),
            reading=self._reading(sources),
            labelled=labelled,
            classes=classes,
        )

    def _reading(self, sources: list[Reviews]) -> dict[str, Any]:
        """The named columns, but for a label column that only the target has."""
        named = dict(self.layout.named)
        if not columns_named(_columns(sources), named.get("label")):
            named.pop("label", None)
        return {"columns": named} if named else {}


def _columns(files: list[Reviews]) -> list[str]:
    return list(dict.fromkeys(name for file in files for name in file.columns))
