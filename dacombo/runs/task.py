"""The data of one run."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from dacombo.tables.reviews import Reviews
from dacombo.tables.spelling import NEGATIVE, NEUTRAL, POSITIVE


@dataclass(frozen=True)
class Task:
    sources: list[Reviews]
    pool: list[Reviews]  # only the texts are passed on
    source_tests: list[Reviews] = field(default_factory=list)
    target_tests: list[Reviews] = field(default_factory=list)
    transductive: bool = False  # the target's test texts are the pool's own
    reading: dict[str, Any] = field(default_factory=dict)  # see `Model.reading`
    labelled: list[Reviews] = field(default_factory=list)  # target rows whose labels may be learnt
    classes: list[str] = field(default_factory=list)  # sorted; empty leaves them to the sources

    @property
    def can_start_from_starter(self) -> bool:
        return not self.sources and set(self.classes) - {NEUTRAL} == {NEGATIVE, POSITIVE}


class Data(Protocol):
    @property
    def description(self) -> dict[str, str]:
        """The corpus, the pair and, for a benchmark, the language."""

    def read(self) -> Task: ...
