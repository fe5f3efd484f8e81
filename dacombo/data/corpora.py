"""The benchmark corpora: Webis-CLS-10, Blitzer's Multi-Domain Sentiment Dataset, and the sample."""

import html
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, permutations
from pathlib import Path
from xml.etree import ElementTree

from dacombo.config import cache_folder
from dacombo.core.errors import DacomboError, UnreachableError, check_choice
from dacombo.core.files import is_vacant, user_path
from dacombo.data.download import FOLDER, download_webis
from dacombo.tables.reviews import Reviews, with_headline

logger = logging.getLogger(__name__)
DOMAINS = {
    "webis": ("books", "dvd", "music"),
    "blitzer": ("books", "dvd", "electronics", "kitchen"),
    "sample": ("books", "dvd", "music"),
}
LANGUAGES = {"webis": ("en", "de", "fr", "ja"), "blitzer": ("en",), "sample": ("en",)}
_SAMPLE_TRAIN_ROWS = 160


def parse_pairs(pair: str, corpus: str) -> list[tuple[str, str]]:
    check_choice("corpus", corpus, DOMAINS)
    pairs = {
        f"{source}-{target}": (source, target)
        for source, target in permutations(DOMAINS[corpus], 2)
    }
    check_choice("pair", pair, [*pairs, "all"])
    return list(pairs.values()) if pair == "all" else [pairs[pair]]


@dataclass(frozen=True)
class Benchmark:
    name: str
    language: str
    folder: Path

    @classmethod
    def find(
        cls, name: str | None = None, language: str | None = None, data: str | None = None
    ) -> "Benchmark":
        """Locate or download a corpus. Only when nothing was asked for may the sample stand in."""
        data = data or os.environ.get("DACOMBO_DATA")
        asked = name or language or data
        name, language = name or "webis", "ja" if language == "jp" else language or "en"
        check_choice("corpus", name, DOMAINS)
        check_choice(f"language for {name}:", language, LANGUAGES[name])
        folder = user_path(data).resolve() if data else cache_folder()
        if name == "sample":
            return cls(name, language, Path(__file__).parent / "sample")
        if name == "blitzer":
            return cls(name, language, _blitzer_folder(folder))
        folder = folder.parent if folder.name == FOLDER else folder
        try:
            if is_vacant(folder / FOLDER):
                download_webis(folder)
        except UnreachableError as error:
            if asked:
                raise UnreachableError(
                    f"{error}; give --data the folder that holds {FOLDER}/, or try --corpus sample"
                ) from error
            logger.warning("%s. Using the small, model-written sample corpus instead.", error)
            return cls.find("sample")
        return cls(name, language, folder / FOLDER / ("jp" if language == "ja" else language))

    @property
    def has_test_split(self) -> bool:
        return self.name != "blitzer"

    def read(self, domain: str, split: str, limit: int | None = None) -> Reviews:
        """`split` is train, test or (for Webis) unlabeled, which is read up to `limit`."""
        reviews = Reviews(f"{domain}/{split}")
        if self.name == "webis":
            _read_webis(self.folder / domain / f"{split}.review", reviews, limit)
        elif split == "unlabeled":
            raise DacomboError(f"only Webis has extra unlabelled reviews, not {self.name}")
        elif self.name == "blitzer":
            _read_blitzer(self.folder / domain.replace("kitchen", "kitchen_&_housewares"), reviews)
        else:
            _, *rows = (self.folder / f"{domain}.tsv").read_text(encoding="utf-8").splitlines()
            for index, row in enumerate(rows):
                if (index < _SAMPLE_TRAIN_ROWS) == (split == "train"):
                    label, headline, body = row.split("\t")
                    reviews.add(with_headline(headline, body), label, index + 2)
        return reviews


def _read_webis(path: Path, reviews: Reviews, limit: int | None) -> None:
    if not path.is_file():
        present = ", ".join(sorted(folder.name for folder in path.parents[2].iterdir()))
        raise DacomboError(f"{path} is missing; this copy of Webis-CLS-10 has {present}")
    try:
        with path.open("rb") as file:
            items = (item for _, item in ElementTree.iterparse(file) if item.tag == "item")
            for number, item in enumerate(islice(items, limit), 1):
                headline, body = (
                    html.unescape(item.findtext(tag, "")) for tag in ("summary", "text")
                )
                label = None
                if path.stem != "unlabeled":
                    label = "positive" if float(item.findtext("rating", "")) > 3 else "negative"
                reviews.add(with_headline(headline, body), label, number)
                item.clear()
    except (ElementTree.ParseError, ValueError) as error:
        raise DacomboError(f"{path} is damaged: {error}") from error


def _blitzer_folder(folder: Path) -> Path:
    for candidate in (folder / "sorted_data_acl", folder):
        if (candidate / "books" / "positive.review").is_file():
            return candidate
    raise DacomboError(
        f"no sorted_data_acl/ in {folder}; unpack the Multi-Domain Sentiment Dataset's archive "
        "and give --data the folder that holds it"
    )


def _read_blitzer(folder: Path, reviews: Reviews) -> None:
    """Review bodies alone, as published work has them. The files only resemble XML."""
    for label in ("negative", "positive"):
        content = (folder / f"{label}.review").read_text(encoding="latin-1")
        for body in re.findall(r"<review_text>(.*?)</review_text>", content, re.DOTALL):
            with suppress(UnicodeDecodeError):  # a stray byte spoils no other review
                body = body.encode("latin-1").decode()
            reviews.add(with_headline("", html.unescape(body)), label, len(reviews) + 1)
