import errno
import hashlib
import random
import re
import shutil
import socket
import socketserver
import ssl
import threading
import time
from email.utils import formatdate
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from tests.sources.download.server import Server, file, page, tar, zipped
from tests.support.tiny import QUICK, command, graph_text, manifest_in
from tfzoo import TfzooError
from tfzoo.config.schema import Config
from tfzoo.config.source import DownloadConfig, SourceConfig
from tfzoo.pipeline.stages.download import download, find_source
from tfzoo.sources.download import archives
from tfzoo.sources.download.transfer import direct_address
from tfzoo.storage.cache import Cache

GRAPH = graph_text().encode()
ARCHIVE = tar({"net/net.pbtxt": GRAPH, "net/noise": random.Random(0).randbytes(500_000)})
OTHER = tar({"net/net.pbtxt": graph_text(3.0).encode()})
SHA256 = f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}"
HTML = {"Content_Type": "text/html; charset=utf-8"}
QUOTA = b'<!DOCTYPE html><p class="uc-error-subcaption">Too many downloads today.</p></html>'
FORM = """<!DOCTYPE html><form id="download-form" action="{}" method="get">
<input type="hidden" name="id" value="abc"><input type="hidden" name="confirm" value="t">
</form></html>"""


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Server() as running:
        yield running
        running.shutdown()


@pytest.fixture
def dead_address():
    with socket.socket() as closed:  # bound, so that nobody else listens there
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}/net.tar.gz"


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture
def get(cache):
    def run(url, offline=False, checkpoint=None, settings=None, **source):
        limits = DownloadConfig(**{"retries": 2, "backoff": 0} | (settings or {}))
        config = Config(download=limits, offline=offline, checkpoint=checkpoint)
        config.model.source = SourceConfig(url=url, **source)
        return download(config, cache)

    return run


def graph_of(fetched):
    return fetched.source.graph.read_bytes()


def test_a_download_is_kept_and_serves_offline(server, get, capsys):
    url = server.serve("/net.tar.gz", file(ARCHIVE))
    with pytest.raises(TfzooError, match="offline=true"):
        get(url, offline=True)
    assert graph_of(get(url)) == GRAPH
    assert SHA256 in capsys.readouterr().out
    assert get(url, offline=True).cached
    assert get(url, offline=True, checksum=SHA256).cached
    assert len(server.requests) == 1


def test_a_cut_connection_resumes_however_often(server, get):
    url = server.serve("/net.tar.gz", file(ARCHIVE, cut_after=100_000))
    assert graph_of(get(url, checksum=SHA256)) == GRAPH
    starts = [int(asked[6:-1]) for _, asked in server.requests[1:]]
    assert len(starts) > 3
    assert starts == sorted(set(starts))


@pytest.mark.parametrize("changed", [False, True])
def test_the_next_run_resumes_unless_the_file_has_changed(server, get, changed):
    url = server.serve("/net.tar.gz", file(ARCHIVE, cut_after=300_000), page(b"", 503))
    with pytest.raises(TfzooError, match="503"):
        get(url)
    server.serve("/net.tar.gz", file(OTHER, tag='"2"') if changed else file(ARCHIVE))
    assert graph_of(get(url)) == (graph_text(3.0).encode() if changed else GRAPH)
    assert server.requests[-1][1] is not None


def test_a_server_that_ignores_ranges(server, get):
    answers = file(ARCHIVE, ranges=False, cut_after=300_000), file(ARCHIVE, ranges=False)
    assert graph_of(get(server.serve("/net.tar.gz", *answers), checksum=SHA256)) == GRAPH


def test_a_server_that_resumes_at_the_wrong_place(server, get):
    wrong = page(ARCHIVE[5:], 206, Content_Range=f"bytes 5-{len(ARCHIVE) - 1}/{len(ARCHIVE)}")
    url = server.serve("/net.tar.gz", file(ARCHIVE, cut_after=300_000), wrong, file(ARCHIVE))
    assert get(url).record.checksum == SHA256


def test_retries_back_off_and_a_silent_server_times_out(server, get, monkeypatch):
    sleep, waits = time.sleep, []
    monkeypatch.setattr(time, "sleep", waits.append)
    url = server.serve("/net.tar.gz", lambda _: sleep(2), page(b"", 429), page(b"", 500))
    with pytest.raises(TfzooError, match="after 3 retries"):
        get(url, settings={"retries": 3, "backoff": 1, "timeout": 0.5})
    assert waits == [1, 2, 4]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "sha384"])
def test_mirrors_are_tried_in_order_against_the_checksum(server, get, dead_address, algorithm):
    paths = ["/gone", "/other", "/good", "/spare"]
    answers = [page(b"", 404), file(OTHER), file(ARCHIVE), file(ARCHIVE)]
    mirrors = list(map(server.serve, paths, answers))
    checksum = f"{algorithm}:{hashlib.new(algorithm, ARCHIVE).hexdigest().upper()}"
    assert get(dead_address, mirrors=mirrors, checksum=checksum).record.url == mirrors[2]
    assert [path for path, _ in server.requests] == paths[:3]


@pytest.mark.parametrize(
    ("answer", "checksum", "message"),
    [
        (file(OTHER), SHA256, "but model.source.checksum is"),
        (page(b"", 404), None, "404 Not Found"),
        (page(QUOTA, **HTML), None, "HTML page.*quota.*Too many downloads"),
        (page(QUOTA), None, "HTML page"),
        (page(b""), None, "sent nothing"),
        (file(ARCHIVE[:200_000]), None, "cut short"),
        (file(ARCHIVE, ranges=False, cut_after=300_000), None, "connection was cut"),
        (file(tar({"../../../../../escaped": b"x"})), None, "outside its folder"),
    ],
    ids=["checksum", "404", "quota", "page", "empty", "truncated", "cut", "escape"],
)
def test_a_bad_download_leaves_nothing_to_trust(server, tmp_path, get, answer, checksum, message):
    url = server.serve("/net.tar.gz", answer)
    with pytest.raises(TfzooError, match=f"(?s){message}.*by hand"):
        get(url, checksum=checksum)
    with pytest.raises(TfzooError, match="not in the cache"):
        get(url, checksum=checksum, offline=True)
    assert not list(tmp_path.rglob("escaped"))
    server.serve("/net.tar.gz", file(ARCHIVE))
    assert graph_of(get(url, checksum=checksum)) == GRAPH


def test_the_command_reports_a_dead_link_without_its_password(server, tmp_path):
    url = server.address.replace("//", "//me:secret@") + "/uc?id=1&token=secret"
    done = command(tmp_path, f"checkpoint={url}", "out=out", *QUICK)
    assert done.returncode == 1
    assert "404" in manifest_in(tmp_path / "out")["error"]
    assert "secret" not in done.stderr + (tmp_path / "out" / "manifest.json").read_text()
    assert server.requests == [("/uc?id=1&token=secret", None)]


def test_drives_confirmation_form_is_followed_also_on_resuming(server, get):
    data = zipped({"net.pbtxt": GRAPH, "noise": random.Random(0).randbytes(300_000)})
    action = server.serve("/download", file(data, cut_after=200_000))
    url = server.serve("/uc", page(FORM.format(action).encode(), **HTML))
    assert graph_of(get(url)) == GRAPH
    path, asked = server.requests[-1]
    assert path == "/download?id=abc&confirm=t"
    assert asked is not None


@pytest.mark.parametrize(
    "link",
    [
        "https://drive.google.com/file/d/1a-B_c/view?usp=sharing",
        "https://drive.google.com/file/u/1/d/1a-B_c/edit",
        "https://drive.google.com/a/example.org/file/d/1a-B_c",
        "https://drive.google.com/open?id=1a-B_c",
        "https://drive.google.com/u/0/uc?export=download&id=1a-B_c",
        "https://docs.google.com/uc?id=1a-B_c",
        "https://drive.usercontent.google.com/download?id=1a-B_c&export=download&authuser=0",
    ],
)
def test_each_form_of_a_drive_link_is_understood(link):
    assert direct_address(link) == "https://drive.google.com/uc?id=1a-B_c"


def test_a_drive_folder_is_refused():
    with pytest.raises(TfzooError, match="folder"):
        direct_address("https://drive.google.com/drive/folders/1abc")


def test_a_file_that_changed_is_noticed_after_pruning(server, get, cache):
    url = server.serve("/net.tar.gz", file(ARCHIVE), file(OTHER))
    get(url)
    shutil.rmtree(cache.root / "downloads")
    with pytest.raises(TfzooError, match="has changed"):
        get(url)
    assert graph_of(get(url, checksum=hashlib.sha256(OTHER).hexdigest())) != GRAPH


def test_the_proxy_comes_from_the_environment(server, get, dead_address, monkeypatch):
    server.serve("/net.tar.gz", file(ARCHIVE))
    monkeypatch.setenv("http_proxy", server.address)
    assert graph_of(get(dead_address)) == GRAPH
    assert server.requests == [(dead_address, None)]


def test_a_download_past_the_limit_is_refused(server, get):
    with pytest.raises(TfzooError, match=r"download\.max_gb"):
        get(server.serve("/net.tar.gz", file(ARCHIVE)), settings={"max_gb": 1e-4})


def test_a_bare_graph_keeps_its_name(server, get):
    url = server.serve("/get", page(GRAPH, Content_Disposition='attachment; filename="a.pbtxt"'))
    assert get(url).source.graph.name == "a.pbtxt"


def test_an_object_store_is_read_through_fsspec(get, monkeypatch):
    store = MemoryFileSystem()
    store.pipe("/bucket/net.tar.gz", ARCHIVE)
    monkeypatch.setattr(fsspec, "url_to_fs", lambda url: (store, url.removeprefix("s3:/")))
    assert graph_of(get("s3://bucket/net.tar.gz", checksum=SHA256)) == GRAPH
    with pytest.raises(TfzooError, match="no such file"):
        get("s3://bucket/other.tar.gz")


def test_a_local_archive_by_path_and_by_file_url(tmp_path, get, dead_address):
    archive = tmp_path / "my é.tar.gz"
    archive.write_bytes(ARCHIVE)
    assert find_source(archive.as_uri(), cache=tmp_path / "c").graph.read_bytes() == GRAPH
    assert graph_of(get(str(archive), checksum=SHA256)) == GRAPH
    wrong = "sha1:" + "0" * 40
    with pytest.raises(TfzooError, match="checksum"):
        get(None, checkpoint=str(archive), checksum=wrong)
    # The checksum of a published file says nothing about the user's own.
    assert graph_of(get(dead_address, checkpoint=str(archive), checksum=wrong)) == GRAPH


def test_a_member_picks_one_of_several_models(tmp_path, get):
    archive = tmp_path / "two.zip"
    archive.write_bytes(zipped({"top/a/net.pbtxt": GRAPH, "top/b/net.pbtxt": GRAPH + b"#b"}))
    assert graph_of(get(str(archive), member="top/b")).endswith(b"#b")
    with pytest.raises(TfzooError, match=r"model\.source\.member.*top/a/net"):
        get(str(archive), member="c")
    with pytest.raises(TfzooError, match=r"(?s)several.*model\.source\.member"):
        get(str(archive))


@pytest.mark.parametrize("text", ["md5:" + "0" * 32, "sha1:" + "0" * 64, "sha256:xyz"])
def test_a_malformed_checksum_is_refused_before_any_request(server, get, text):
    with pytest.raises(TfzooError, match="hex digits"):
        get(server.address, checksum=text)
    assert server.requests == []


@pytest.mark.parametrize("checksum", [None, SHA256], ids=["without", "with"])
def test_a_finished_download_outlasts_a_failure_to_unpack(server, get, checksum, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    url = server.serve("/net.tar.gz", file(ARCHIVE))
    with monkeypatch.context() as patched:
        patched.setattr(archives, "unpack", full)
        with pytest.raises(OSError, match="No space"):
            get(url, checksum=checksum)
    assert graph_of(get(url, checksum=checksum, offline=True)) == GRAPH
    assert len(server.requests) == 1


def test_a_refused_download_is_kept_where_the_message_says(server, get, cache):
    url = server.serve("/net.tar.gz", file(ARCHIVE))
    with pytest.raises(TfzooError, match="is kept as") as raised:
        get(url, checksum="0" * 64)
    kept = Path(re.search("is kept as (.*)", str(raised.value))[1])
    assert kept.read_bytes() == ARCHIVE
    assert kept.parents[1] in cache.homes()
    assert graph_of(get(url, checksum=SHA256)) == GRAPH
    assert len(server.requests) == 1
    assert not kept.exists()


def test_a_published_archive_that_does_not_unpack_is_fetched_once(server, get):
    cut = ARCHIVE[:200_000]
    url = server.serve("/net.tar.gz", file(cut))
    for _ in range(2):
        with pytest.raises(TfzooError, match=r"cut short.*is kept as"):
            get(url, checksum=hashlib.sha256(cut).hexdigest())
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (b'{"error": "rate limit"}', "rate limit"),
        (b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "AccessDenied"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git-lfs"),
        (b"Try again later. " * 1000, "net.pb is damaged"),
        (random.Random(0).randbytes(300), "net.pb is damaged"),
    ],
    ids=["json", "xml", "lfs", "long", "binary"],
)
def test_an_error_body_is_not_cached_as_a_graph(server, get, body, told):
    url = server.serve("/net.pb", page(body), page(GRAPH))
    with pytest.raises(TfzooError, match=told):
        get(url)
    assert graph_of(get(url)) == GRAPH


@pytest.mark.parametrize(("asked", "wait"), [("7", 7), ("date", 60), ("soon", 1), ("0", 1)])
def test_retry_after_is_obeyed(server, get, monkeypatch, asked, wait):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    asked = formatdate(time.time() + 60, usegmt=True) if asked == "date" else asked
    url = server.serve("/net.tar.gz", page(b"", 429, Retry_After=asked), file(ARCHIVE))
    assert graph_of(get(url, settings={"backoff": 1})) == GRAPH
    assert waits == [pytest.approx(wait, rel=0.3)]


def test_a_long_retry_after_is_reported_and_not_waited_for(server, get):
    with pytest.raises(TfzooError, match="come back in 60 minutes"):
        get(server.serve("/net.tar.gz", page(b"", 503, Retry_After=3600)))


def test_a_cut_handshake_is_retried_and_blames_no_certificate(get, monkeypatch):
    greetings = []

    class HangUp(socketserver.BaseRequestHandler):
        def handle(self):
            greetings.append(self.request.recv(1 << 16))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socketserver.TCPServer(("127.0.0.1", 0), HangUp) as rude:
        threading.Thread(target=rude.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(TfzooError, match=r"TLS connection was cut.*after 2 retries"):
            get(f"https://127.0.0.1:{rude.server_address[1]}/net.tar.gz")
        rude.shutdown()
    assert len(greetings) == 3


def test_an_untrusted_certificate_is_not_retried(server, get, monkeypatch):
    def refuse(*arguments, **options):
        raise ssl.SSLCertVerificationError(1, "[SSL: CERTIFICATE_VERIFY_FAILED] self-signed")

    monkeypatch.setattr(ssl.SSLContext, "wrap_socket", refuse)
    with pytest.raises(TfzooError, match="certificate is not trusted"):
        get(server.address.replace("http:", "https:"))


def test_a_long_name_keeps_its_suffix(server, get):
    fetched = get(server.serve(f"/{'long_' * 60}.pbtxt", page(GRAPH)))
    assert (fetched.source.graph.suffix, graph_of(fetched)) == (".pbtxt", GRAPH)


def test_an_archive_is_found_without_a_writable_cache(tmp_path):
    archive = tmp_path / "net.tar.gz"
    archive.write_bytes(ARCHIVE)
    assert find_source(str(archive), cache=archive / "cache").graph.read_bytes() == GRAPH
