import hashlib
import html
import io
import socket
import tarfile
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import contents, metrics_of, sample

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
            server.requests.append(self.headers)
            reply = server.script.pop(0) if server.script else {}
            threading.Event().wait(reply.get("delay", 0))
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * reply.get("resumes", True)
            self.send_response(reply.get("status", 206 if start else 200))
            self.send_header("Content-Length", str(len(whole) - start))
            self.send_header("Retry-After", reply.get("after", ""))
            self.end_headers()
            self.wfile.write(server.body[start:][: reply.get("bytes")])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests, server.script, server.pauses = whole, [], [], []
        monkeypatch.setattr(time, "sleep", server.pauses.append)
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
    assert len(server.requests) == 1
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


def test_the_download_names_itself_and_waits_as_asked(server):
    later = formatdate(time.time() + 60, usegmt=True)
    server.script = [
        {"status": 429, "after": "7"},
        {"status": 503},
        {"status": 429, "after": later},
    ]
    assert Benchmark.find(data="data").name == "webis"
    assert server.pauses == [7, 2, pytest.approx(60, abs=5)]
    assert all(sent["User-Agent"] == "dacombo" for sent in server.requests)


def test_a_download_resumes_for_as_long_as_it_advances(server):
    server.script = [{"bytes": 10}] * 6 + [{"bytes": 5, "resumes": False}]
    Benchmark.find(data="data")
    starts = [10, 20, 30, 40, 50, 60, 5]
    assert [sent["Range"] for sent in server.requests] == [None, *(f"bytes={n}-" for n in starts)]


def test_a_slow_reply_does_not_end_in_the_sample(server, monkeypatch):
    monkeypatch.setenv("DACOMBO_CACHE", "cache")
    monkeypatch.setattr(download, "_FIRST_TIMEOUT", 0.1)
    server.script = [{"delay": 0.3}] * 5
    assert Benchmark.find().name == "webis"


@pytest.mark.parametrize(
    ("reply", "requests"),
    [({"status": 404}, 1), ({"status": 429, "after": "3600"}, 1), ({"status": 503}, 5)],
)
def test_a_refusal_is_not_waited_out(server, reply, requests):
    server.script = [reply] * 9
    with pytest.raises(DacomboError, match=f"cannot be reached.*{reply['status']}"):
        Benchmark.find(data="data")
    assert len(server.requests) == requests


def test_no_network_is_noticed_at_once(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DACOMBO_WEBIS_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert Benchmark.find().name == "sample" and not server.pauses


def test_a_runs_config_repeats_its_extra_reviews(cli):
    for domain in ("books", "music"):
        (folder := Path("data", download.FOLDER, "en", domain)).mkdir(parents=True)
        for split, rows in (("train", "train"), ("test", "test"), ("unlabeled", "test")):
            items = (
                f"<item><rating>{1 + 4 * (label == 'positive')}</rating>"
                f"<text>{html.escape(text)}</text></item>"
                for text, label in zip(*sample(domain, rows), strict=True)
            )
            (folder / f"{split}.review").write_text(f"<items>{''.join(items)}</items>", "utf-8")
    cli("train", "--data", "data", "--pair", "books-music", "--unlabelled", 30, "--out", "first")
    cli("train", "--data", "data", "--config", "first/config.toml", "--out", "second")
    assert "unlabelled = 30" in Path("first/config.toml").read_text()
    assert metrics_of("first") == metrics_of("second")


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
            (folder / f"{label}.review").write_bytes(
                review + review.replace(b"\xe9", "é’".encode())
            )
    task = BenchmarkPair(Benchmark.find("blitzer", data="."), "books", "kitchen").read()
    assert task.transductive and task.pool[0].texts == ["R&B \x1aé", "R&B \x1aé’"] * 2


@pytest.mark.parametrize("domain", ["books", "dvd", "music"])
def test_the_sample_is_large_enough_and_distinct(domain):
    assert len({*sample(domain)[0], *sample(domain, "test")[0]}) >= 200
