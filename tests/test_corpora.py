import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import contents, sample

from dacombo import DacomboError
from dacombo.data import download
from dacombo.data.corpora import Benchmark
from dacombo.runs.plan import BenchmarkPair

XML = """<?xml version="1.0" encoding="utf-8"?><items>
<item><title>Product</title><summary>Schön\n</summary><rating>4.0</rating><text>&amp;quot;a\nb</text></item>
<item><summary/><rating>2.0</rating><text>c</text></item></items>""".encode()
WANTED = [
    f"{language}/{domain}/{split}.review"
    for language in ("de", "jp")
    for domain in ("books", "dvd")
    for split in ("train", "test", "unlabeled")
]


def archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in [*WANTED, "de/books/trans/en/books/test.review", "../../outside"]:
            member = tarfile.TarInfo(f"{download.FOLDER}/{name}")
            member.size = len(XML)
            tar.addfile(member, io.BytesIO(XML))
        link = tarfile.TarInfo(f"{download.FOLDER}/fr/books/train.review")
        link.type, link.linkname = tarfile.SYMTYPE, "../../../../outside"
        tar.addfile(link)
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch):
    whole = archive()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(whole)))
            self.end_headers()
            self.wfile.write(server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests = whole, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("DACOMBO_WEBIS_URL", f"http://127.0.0.1:{server.server_port}/webis")
        monkeypatch.delenv("DACOMBO_OFFLINE")
        monkeypatch.setattr(download, "SHA256", hashlib.sha256(whole).hexdigest())
        yield server
        server.shutdown()


def test_webis_is_downloaded_once_and_unpacked_safely(server):
    for language in ("de", "ja", "jp"):
        benchmark = Benchmark.find(language=language, data="data")
        reviews = benchmark.read("books", "train")
        assert (reviews.texts, reviews.labels) == (['Schön\n"a b', "c"], ["positive", "negative"])
    assert server.requests == 1
    assert contents(".").keys() == {f"data/{download.FOLDER}/{name}" for name in WANTED}
    assert [len(file) for file in BenchmarkPair(benchmark, "books", "dvd").read().pool] == [2]
    assert [len(file) for file in BenchmarkPair(benchmark, "books", "dvd", 1).read().pool] == [2, 1]
    with pytest.raises(DacomboError, match="has de, jp"):
        Benchmark.find(language="fr", data="data").read("books", "train")


@pytest.mark.parametrize("spoil", [lambda body: body[:100], lambda body: body[::-1]])
def test_a_bad_download_leaves_nothing(server, spoil):
    server.body = spoil(server.body)
    with pytest.raises(DacomboError, match="try again"):
        Benchmark.find(data="data")
    assert not list(Path("data").iterdir())


@pytest.mark.parametrize("asked", [{"name": "webis"}, {"language": "en"}, {"data": "nowhere"}])
def test_data_that_was_asked_for_never_falls_back(asked):
    assert Benchmark.find().name == "sample"
    with pytest.raises(DacomboError, match="DACOMBO_OFFLINE"):
        Benchmark.find(**asked)


def test_blitzer_is_read_as_distributed():
    for domain in ("books", "kitchen_&_housewares"):
        (folder := Path("sorted_data_acl", domain)).mkdir(parents=True)
        for label in ("negative", "positive"):
            review = (
                b"<review>\n<title>\nHi\n</title>\n<review_text>\nR&B\n\x1a\xe9\n</review_text>\n"
            )
            (folder / f"{label}.review").write_bytes(review)
    task = BenchmarkPair(Benchmark.find("blitzer", data="."), "books", "kitchen").read()
    assert task.transductive and task.pool[0].texts == ["R&B \x1aé"] * 2


@pytest.mark.parametrize("domain", ["books", "dvd", "music"])
def test_the_sample_is_large_enough_and_distinct(domain):
    assert len({*sample(domain)[0], *sample(domain, "test")[0]}) >= 200
