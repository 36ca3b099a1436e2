"""Downloads, from a server on 127.0.0.1."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rolecall.core.errors import InputError
from rolecall.datasets import finqa, spider
from rolecall.datasets.downloads import Download
from tests.tas_support import finqa_record, write_spider

FAULTS = {"wrong": "wrong hash", "html": "wrong hash", "broken": "failed", "absent": "404"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        good = self.server.good
        body = {"/wrong": good + b" ", "/html": b"<html>Quota exceeded</html>"}.get(self.path, good)
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.path == "/broken" else body)

    def log_message(self, *arguments):
        pass


class Source:
    """Serves one benchmark's file in place of its real addresses."""

    def __init__(self, name, server, cache, monkeypatch):
        self.name, self.server, self.cache, self.monkeypatch = name, server, cache, monkeypatch

    def load(self, *paths):
        urls = [f"http://127.0.0.1:{self.server.server_port}/{path}" for path in paths]
        sha256 = hashlib.sha256(self.server.good).hexdigest()
        if self.name == "finqa":
            self.monkeypatch.setattr(
                finqa, "DOWNLOADS", {"dev": Download("dev.json", sha256, urls)}
            )
            return finqa.load_finqa()
        self.monkeypatch.setattr(spider, "DOWNLOAD", Download("spider_data.zip", sha256, urls))
        return spider.load_spider()

    def files(self):
        return sorted(path.name for path in self.cache.rglob("*") if path.is_file())


def spider_zip(folder):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path in write_spider(folder, 3).rglob("*.*"):
            archive.write(path, f"spider_data/{path.relative_to(folder).as_posix()}")
        archive.writestr("__MACOSX/spider_data/._dev.json", "clutter")
    return data.getvalue()


@pytest.fixture(params=["finqa", "spider"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.delenv("ROLECALL_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda project: tmp_path / "downloads")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        if request.param == "finqa":
            server.good = json.dumps([finqa_record(n) for n in range(3)]).encode()
        else:
            server.good = spider_zip(tmp_path / "original")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Source(request.param, server, tmp_path / "downloads", monkeypatch)
        server.shutdown()


def test_a_good_file_is_downloaded_once_with_a_progress_bar(source, capsys):
    assert len(source.load("good").problems) == 3
    assert "100%" in capsys.readouterr().err
    assert len(source.load("good").problems) == 3
    assert source.server.requests == ["/good"]
    unpacked = ["marina.sqlite", "tables.json"] if source.name == "spider" else []
    assert source.files() == ["dev.json", *unpacked]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_says_what_to_do_and_leaves_no_file(source, fault):
    with pytest.raises(InputError, match=f"(?s)/{fault}.*{FAULTS[fault]}.*by hand.*data_dir="):
        source.load(fault)
    assert source.files() == []
    assert len(source.load("good").problems) == 3


def test_the_mirror_is_tried_after_an_error_page(source):
    assert len(source.load("html", "good").problems) == 3
    assert source.server.requests == ["/html", "/good"]
