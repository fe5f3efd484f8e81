"""Fetching Webis-CLS-10, once."""

import hashlib
import logging
import os
import re
import shutil
import tarfile
import time
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from math import inf
from pathlib import Path
from ssl import SSLError
from typing import BinaryIO
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from dacombo.config import is_offline
from dacombo.core.errors import DacomboError, UnreachableError
from dacombo.core.files import draft_of, is_vacant, publish
from dacombo.core.progress import bar

logger = logging.getLogger(__name__)
FOLDER = "cls-acl10-unprocessed"
URL = f"https://zenodo.org/record/3251672/files/{FOLDER}.tar.gz"
SHA256 = "51504dea54dfad525ec5373db0606a263393feb9182ffc50c276682936e14ee5"
_SIZE = 314_687_066
# In seconds. Patience is for a server that is known to be there.
_FIRST_TIMEOUT, _LATER_TIMEOUT = 5, 30
_PAUSES = (1, 2, 4, 8)  # after each attempt in a row that brought nothing new
_LONGEST_PAUSE = 120
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
# Only these are unpacked, so no name in an archive can lead outside the folder.
_WANTED = re.compile(
    rf"(?:\./)?{FOLDER}/((?:en|de|fr|jp)/(?:books|dvd|music)/(?:train|test|unlabeled)\.review)"
)


def download_webis(data_folder: Path) -> None:
    target = data_folder / FOLDER
    if is_offline():
        raise UnreachableError(f"Webis-CLS-10 is not in {data_folder}, and DACOMBO_OFFLINE is set")
    url = os.environ.get("DACOMBO_WEBIS_URL") or URL
    with draft_of(target) as draft:
        draft.mkdir()
        archive = draft / "archive"
        with archive.open("w+b") as file:
            try:
                _fetch(url, file)
            except (OSError, HTTPException, ValueError) as error:
                if file.tell():
                    raise DacomboError(
                        f"the download of {url} broke off ({error}); try again"
                    ) from error
                raise UnreachableError(
                    f"Webis-CLS-10 is not in {data_folder}, and {url} cannot be reached ({error})"
                ) from error
            file.seek(0)
            if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
                raise DacomboError(f"the download of {url} has the wrong checksum; try again")
        _unpack(archive, draft)
        archive.unlink()
        if is_vacant(target):  # else another run was quicker
            publish(draft, target)


def _fetch(url: str, file: BinaryIO) -> None:
    timeout, furthest, pauses = _FIRST_TIMEOUT, 0, iter(_PAUSES)
    while True:
        try:
            return _fetch_rest(url, file, timeout)
        except (URLError, TimeoutError, ConnectionError, SSLError, HTTPException) as error:
            if file.tell() > furthest:
                furthest, pauses = file.tell(), iter(_PAUSES)
            pause = next(pauses, inf)
            if isinstance(error, HTTPError):
                pause = max(pause, _pause_asked(error))
            elif isinstance(error, URLError) and timeout == _FIRST_TIMEOUT:
                raise  # urllib's word for "could not connect": there is no network
            if pause > _LONGEST_PAUSE:
                raise
            logger.warning("Webis-CLS-10: %s. Trying again in %.0f s.", error, pause)
            time.sleep(pause)
            timeout = _LATER_TIMEOUT


def _fetch_rest(url: str, file: BinaryIO, timeout: float) -> None:
    headers = {"User-Agent": "dacombo"}  # Zenodo may refuse urllib's own
    if file.tell():
        headers["Range"] = f"bytes={file.tell()}-"
    with urlopen(Request(url, headers=headers), timeout=timeout) as response:
        if response.status != 206:  # it starts over
            file.truncate(file.seek(0))
        options = {"total": _SIZE, "initial": file.tell(), "unit": "B", "unit_scale": True}
        with bar(None, "Webis-CLS-10", **options) as shown:
            while file.tell() <= _SIZE and (piece := response.read1(1 << 20)):
                shown.update(file.write(piece))
        if response.length and file.tell() < _SIZE:
            raise ConnectionError("the connection closed early")


def _pause_asked(error: HTTPError) -> float:
    if error.code not in _PASSING_FAULTS:
        return inf
    asked = error.headers.get("Retry-After", "").strip()
    if date := parsedate_tz(asked):
        return mktime_tz(date) - time.time()
    return int(asked) if asked.isdecimal() else 0


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in bar(members, "unpacking"):
            wanted = _WANTED.fullmatch(member.name)
            if wanted and member.isfile() and (content := members.extractfile(member)):
                (folder / wanted[1]).parent.mkdir(parents=True, exist_ok=True)
                with (folder / wanted[1]).open("wb") as file:
                    shutil.copyfileobj(content, file)
