"""The one pass over the rows, for the command line and Python alike."""

from collections.abc import Iterator

import numpy as np

from dacombo.analysis.cells import Keys
from dacombo.analysis.drift import DriftWatch
from dacombo.analysis.shares import Share, shares
from dacombo.analysis.sources import Files, Lists
from dacombo.analysis.tally import Tally
from dacombo.analysis.topics import Topic, TopicRequest, TopicSearch
from dacombo.core.progress import bar
from dacombo.inference.model import Model


class Findings:
    """Scores every row once. Texts are kept only if topics are `wanted`."""

    def __init__(
        self, model: Model, source: Files | Lists, wanted: TopicRequest | None = None
    ) -> None:
        self.model, self.non_answers = model, 0
        keys, watch = Keys(), DriftWatch(model)
        self._tally = Tally(model)
        self._search = wanted and TopicSearch(model, wanted)
        with bar(None, "scoring", unit="row") as shown:
            for rows in source:
                scored = model.score(rows.texts)
                answers = np.flatnonzero(scored.is_answer)
                self.non_answers += len(rows.texts) - len(answers)
                scored, (texts, groups, periods) = scored.take(answers), rows.take(answers.tolist())
                numbers = keys.number(groups, periods)
                self._tally.add(scored, numbers)
                watch.add(texts, scored, numbers)
                if self._search:
                    self._search.add(texts, scored, numbers)
                shown.update(len(rows.texts))
        self.cells = source.cells(keys)
        self.totals = self._tally.totals(self.cells)
        self.drift = watch.drift(self.cells)

    def shares(self) -> Iterator[Share]:
        return shares(self._tally, self.totals, self.cells)

    def topics(self) -> list[Topic]:
        return self._search.topics(self.cells, self.totals.all_rows) if self._search else []
