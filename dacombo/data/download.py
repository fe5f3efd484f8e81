"""Fetching Webis-CLS-10, once."""

import hashlib
import os
import re
import shutil
import tarfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from dacombo.config import is_offline
from dacombo.core.errors import DacomboError, UnreachableError
from dacombo.core.files import draft_of, is_vacant
from dacombo.core.progress import bar

FOLDER = "cls-acl10-unprocessed"
URL = f"https://zenodo.org/record/3251672/files/{FOLDER}.tar.gz"
SHA256 = "51504dea54dfad525ec5373db0606a263393feb9182ffc50c276682936e14ee5"
_SIZE = 314_687_066
_TIMEOUT_SECONDS = 5
# Only these are unpacked, so no name in an archive can lead outside the folder.
_WANTED = re.compile(
    rf"(?:\./)?{FOLDER}/((?:en|de|fr|jp)/(?:books|dvd|music)/(?:train|test|unlabeled)\.review)"
)


def download_webis(data_folder: Path) -> None:
    target = data_folder / FOLDER
    if is_offline():
        raise UnreachableError(f"Webis-CLS-10 is not in {data_folder}, and DACOMBO_OFFLINE is set")
    url = os.environ.get("DACOMBO_WEBIS_URL") or URL
    try:
        response = urlopen(url, timeout=_TIMEOUT_SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        raise UnreachableError(
            f"Webis-CLS-10 is not in {data_folder}, and {url} cannot be reached ({error})"
        ) from error
    with response, draft_of(target) as draft:
        draft.mkdir()
        archive, digest = draft / "archive", hashlib.sha256()
        size = response.length or _SIZE
        with (
            archive.open("wb") as file,
            bar(None, "Webis-CLS-10", total=size, unit="B", unit_scale=True) as shown,
        ):
            try:
                while file.tell() <= _SIZE and (piece := response.read(1 << 20)):
                    file.write(piece)
                    digest.update(piece)
                    shown.update(len(piece))
            except (TimeoutError, ConnectionError, HTTPException) as error:
                raise DacomboError(
                    f"the download of {url} broke off ({error}); try again"
                ) from error
        if digest.hexdigest() != SHA256:
            raise DacomboError(
                f"the download of {url} is incomplete or has the wrong checksum; try again"
            )
        _unpack(archive, draft / FOLDER)
        if is_vacant(target):  # else another run was quicker
            (draft / FOLDER).rename(target)


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in bar(members, "unpacking"):
            wanted = _WANTED.fullmatch(member.name)
            if wanted and member.isfile() and (content := members.extractfile(member)):
                (folder / wanted[1]).parent.mkdir(parents=True, exist_ok=True)
                with (folder / wanted[1]).open("wb") as file:
                    shutil.copyfileobj(content, file)
