import gzip
import io
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from in_process import compute

from foldwise.data import downloads
from foldwise.data.corpora import read_rcv1
from foldwise.data.downloads import corpus_files, fetch
from foldwise.errors import InputError

PARTS = ["test_pt0", "test_pt1", "test_pt2", "test_pt3", "train"]


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    files = {
        f"/lyrl2004_tokens_{part}.dat.gz": gzip.compress(f".I {number}\n.W\noil\n\n".encode())
        for number, part in enumerate(PARTS)
    }
    files["/rcv1-v2.topics.qrels.gz"] = gzip.compress(b"C11 0 1\n")
    state = SimpleNamespace(files=files, asked=[], withheld_bytes=0, cache=tmp_path)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            body = files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body) + state.withheld_bytes))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("FOLDWISE_MIRROR", state.url + "/")
        monkeypatch.setenv("FOLDWISE_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()


def test_a_corpus_is_downloaded_once(mirror):
    assert fetch("rcv1") == mirror.cache / "rcv1"
    assert read_rcv1(fetch("rcv1")).ids == ["0", "1", "2", "3", "4"]
    assert [f"/{file.name}" for file in corpus_files("rcv1", None)] == list(mirror.files)
    assert sorted(mirror.asked) == sorted(mirror.files)


def test_an_experiment_with_no_path_downloads_its_corpus(mirror):
    stories = {
        f"training/{n}": [("crude", "pétrole oil"), ("grain", "wheat"), ("gold", "mine")][n % 3]
        for n in range(30)
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(
            "reuters/cats.txt", "".join(f"{name} {topic}\n" for name, (topic, _) in stories.items())
        )
        for name, (_, text) in stories.items():
            archive.writestr(f"reuters/{name}", text.encode("latin-1"))
    mirror.files["/reuters.zip"] = packed.getvalue()
    summary = compute(mirror.cache / "out", "data=reuters", "model.n_neighbors=3")
    assert (summary["rows"]["sample"], summary["holdout"]["score"]) == (30, 1)
    assert mirror.asked == ["/reuters.zip"]


def test_a_failure_says_what_is_still_missing_and_where_it_goes(mirror):
    withheld = mirror.files.pop("/lyrl2004_tokens_test_pt2.dat.gz")
    with pytest.raises(InputError) as raised:
        fetch("rcv1")
    assert str(raised.value).splitlines()[1:] == [
        "Fetch these files:",
        f"  {mirror.url}/lyrl2004_tokens_test_pt2.dat.gz",
        f"  {mirror.url}/lyrl2004_tokens_test_pt3.dat.gz",
        f"and put them in {mirror.cache / 'rcv1'}, or set data.path to a folder that holds the corpus.",
    ]
    (mirror.cache / "rcv1/lyrl2004_tokens_test_pt2.dat").write_bytes(gzip.decompress(withheld))
    mirror.asked.clear()
    assert len(read_rcv1(fetch("rcv1")).ids) == 5
    assert mirror.asked == ["/lyrl2004_tokens_test_pt3.dat.gz"]


@pytest.mark.parametrize(("body", "withheld_bytes"), [(b"<html>Sign in</html>", 0), (b"PK\x03\x04", 100)])
def test_a_wrong_or_partial_answer_is_not_cached(mirror, body, withheld_bytes):
    mirror.files["/reuters.zip"], mirror.withheld_bytes = body, withheld_bytes
    with pytest.raises(InputError, match=r"Could not download reuters\.zip"):
        fetch("reuters")
    assert list((mirror.cache / "reuters").iterdir()) == []


def test_listing_files_needs_no_heavy_import():
    code = "import sys, foldwise.data.downloads; print({'numpy', 'pooch', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_download_past_the_limit_or_with_another_checksum_is_not_kept(mirror, monkeypatch):
    monkeypatch.setitem(downloads._CHECKSUMS, f"{mirror.url}/rcv1-v2.topics.qrels.gz", "sha256:" + "0" * 64)
    with pytest.raises(InputError, match="does not match"):
        fetch("rcv1")
    monkeypatch.setattr(downloads, "_MOST_BYTES", 10)
    with pytest.raises(InputError, match="past the limit of 10 bytes"):
        fetch("rcv1")
    assert not list((mirror.cache / "rcv1").iterdir())
