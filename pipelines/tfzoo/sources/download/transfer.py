"""Bringing one address's bytes to disk, through cut connections and silent servers."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from tfzoo.config.source import DownloadConfig
from tfzoo.display import console
from tfzoo.storage.files import read_json, write_json
from tfzoo_runtime.errors import TfzooError

_CHUNK = 1 << 16
_MAX_PAGES = 3  # confirmation forms in a row
_LONGEST_WAIT = 600  # seconds; past that, a mirror or a later run serves better
_DRIVE_HOSTS = ("drive.google.com", "docs.google.com", "drive.usercontent.google.com")
_EXTRAS = {"s3": "s3", "gs": "gs", "hf": "hf"}


class _Interrupted(Exception):
    """The transfer broke off, and another attempt may do better."""

    def __init__(self, reason: str, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.wait = wait  # the seconds that the server asks for


@dataclass
class Partial:
    """A download so far, and what the server said of the whole."""

    folder: Path
    may_be_a_page: bool = False  # otherwise an HTML page is taken for a form or an error

    @property
    def file(self) -> Path:
        return self.folder / "data"

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @property
    def known(self) -> dict:
        return read_json(self.folder / "known.json")

    def restart(self, **known: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(b"")
        write_json(self.folder / "known.json", known)


def transfer(url: str, partial: Partial, settings: DownloadConfig) -> str:
    """Completes `partial.file`, and returns the file's name."""
    scheme = urlsplit(url).scheme
    attempt = _over_http if scheme in ("http", "https") else _through_fsspec
    failures, furthest = 0, partial.size
    while True:
        try:
            attempt(url, partial, settings)
            return partial.known["name"]
        except _Interrupted as error:
            resumable = partial.size > furthest and not partial.known.get("ignores_ranges")
            furthest = max(furthest, partial.size)
            if not resumable and (failures := failures + 1) > settings.retries:
                raise TfzooError(f"{error}, after {settings.retries} retries.") from error
            if not settings.retries:
                raise TfzooError(f"{error}.") from error
            if error.wait > _LONGEST_WAIT:
                minutes = round(error.wait / 60)
                raise TfzooError(f"{error}, and asks to come back in {minutes} minutes.") from error
            wait = max(error.wait, settings.backoff * 2 ** max(failures - 1, 0))
            console.say(f"{error}; trying again in {wait:g} s")
            time.sleep(wait)


def direct_address(url: str) -> str:
    """Returns the address that starts the download, for any form of a Google Drive link."""
    parts = urlsplit(url)
    if parts.hostname not in _DRIVE_HOSTS:
        return url
    if "folder" in parts.path:
        raise TfzooError("It is a Drive folder. Link to one archive in it.")
    from gdown.parse_url import parse_url

    query = parse_qs(parts.query)
    file_id = query["id"][0] if "id" in query else parse_url(url)[0]
    if not file_id and (match := re.search(r"/d/([\w-]+)", parts.path)):
        file_id = match[1]
    if not file_id:
        raise TfzooError("It names no Drive file. Use the link from Share, Copy link.")
    key = {"resourcekey": query["resourcekey"][0]} if "resourcekey" in query else {}
    return "https://drive.google.com/uc?" + urlencode({"id": file_id, **key})


def _over_http(url: str, partial: Partial, settings: DownloadConfig) -> None:
    offset, known = partial.size, partial.known
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
        if known.get("validator"):
            headers["If-Range"] = known["validator"]
    with _network_errors(), requests.Session() as session:
        get = _get if partial.may_be_a_page else _past_pages
        response = get(session, direct_address(url), headers, settings.timeout)
        if response.status_code in (206, 416):
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            total = int(span[2]) if span else None
            if not span or int(span[1]) != offset or known.get("total") not in (None, total):
                partial.restart()
                raise _Interrupted("The server cannot go on where the download stopped")
        else:
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            if "Content-Encoding" in response.headers:  # the length is not the file's
                total = None
            tag = response.headers.get("ETag", "W/")
            validator = response.headers.get("Last-Modified") if tag.startswith("W/") else tag
            partial.restart(
                name=_name(response), total=total, validator=validator, ignores_ranges=offset > 0
            )
        _append(response.iter_content(_CHUNK), partial, total, settings)


def _get(
    session: requests.Session, url: str, headers: dict[str, str], timeout: float
) -> requests.Response:
    response = session.get(url, headers=headers, stream=True, timeout=timeout)
    status = f"The server answered {response.status_code} {response.reason}"
    if response.status_code in (408, 429) or response.status_code >= 500:
        raise _Interrupted(status, _wait_asked_for(response))
    if not response.ok and response.status_code != 416:
        raise TfzooError(f"{status}.")
    return response


def _past_pages(
    session: requests.Session, url: str, headers: dict[str, str], timeout: float
) -> requests.Response:
    """Follows Drive's confirmation forms to the file. Any other page is an error."""
    for _ in range(_MAX_PAGES):
        response = _get(session, url, headers, timeout)
        is_page = response.headers.get("Content-Type", "").startswith("text/html")
        if not is_page or "Content-Disposition" in response.headers or response.status_code != 200:
            return response
        page = next(response.iter_content(1 << 20), b"")
        if not looks_like_a_page(page):  # a file with a wrong content type
            return session.get(url, headers=headers, stream=True, timeout=timeout)
        page += next(response.iter_content(1 << 20), b"")
        url = _link_in(page.decode(errors="replace"))
    raise TfzooError("The server sends one confirmation page after another.")


def _wait_asked_for(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        return 0.0


def looks_like_a_page(head: bytes) -> bool:
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|form|p|!--)\b", head, re.I))


def _link_in(page: str) -> str:
    from gdown.download import get_url_from_gdrive_confirmation
    from gdown.exceptions import FileURLRetrievalError

    try:
        # gdown reads a line at a time, and would miss a form that spans several.
        return get_url_from_gdrive_confirmation(" ".join(page.splitlines()))
    except Exception as error:  # its HTML parser has errors of its own
        says = ""
        if isinstance(error, FileURLRetrievalError) and "uc-error-subcaption" in page:
            says = f', as Google Drive does past its quota: "{error}"'
        raise TfzooError(f"The server sent an HTML page in place of the file{says}.") from error


def _name(response: requests.Response) -> str:
    header = Message()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    return header.get_filename() or unquote(PurePosixPath(urlsplit(response.url).path).name)


@contextmanager
def _network_errors() -> Iterator[None]:
    failures = requests.exceptions
    try:
        yield
    except failures.SSLError as error:
        # requests keeps the ssl module's own error only as text.
        if not re.search("CERTIFICATE_VERIFY_FAILED|CertificateError", str(error)):
            raise _Interrupted("The TLS connection was cut, or could not be set up") from error
        raise TfzooError("Its TLS certificate is not trusted (see REQUESTS_CA_BUNDLE).") from error
    except failures.ProxyError as error:
        raise _Interrupted("The proxy of HTTP_PROXY or HTTPS_PROXY does not connect") from error
    except failures.ChunkedEncodingError as error:
        raise _Interrupted("The connection was cut") from error
    except (failures.Timeout, failures.ConnectionError) as error:
        raise _Interrupted("The server cannot be reached, or does not answer") from error
    except failures.RequestException as error:
        raise TfzooError(f"{error}.") from error


def _through_fsspec(url: str, partial: Partial, settings: DownloadConfig) -> None:
    scheme = urlsplit(url).scheme
    if scheme not in _EXTRAS:
        raise TfzooError(f"tfzoo reads http, https, file, s3, gs and hf addresses, not {scheme}.")
    try:
        import fsspec

        files, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise TfzooError(f"It needs an extra: pip install 'tfzoo[{_EXTRAS[scheme]}]'.") from error
    with _store_errors():
        total, validator = files.size(path), files.ukey(path)
    if partial.known.get("validator") != validator or not partial.size:
        partial.restart(name=PurePosixPath(path).name, total=total, validator=validator)

    def chunks() -> Iterator[bytes]:
        with _store_errors(), files.open(path, "rb") as remote:
            remote.seek(partial.size)
            yield from iter(lambda: remote.read(_CHUNK), b"")

    _append(chunks(), partial, total, settings)


@contextmanager
def _store_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise TfzooError("There is no such file.") from error
    except (ConnectionError, TimeoutError) as error:
        raise _Interrupted("The connection was cut") from error
    except Exception as error:  # each store's client has errors of its own
        raise TfzooError(f"{type(error).__name__}: {error}.") from error


def _append(
    chunks: Iterator[bytes], partial: Partial, total: int | None, settings: DownloadConfig
) -> None:
    done = partial.size
    bar = console.progress(None, "download", total=total, initial=done, unit="B", unit_scale=True)
    with bar, partial.file.open("ab") as file:
        for chunk in chunks:
            done += len(chunk)
            if max(done, total or 0) > settings.max_gb * 1e9:
                file.truncate(0)
                raise TfzooError(f"It is over {settings.max_gb:g} GB. Raise download.max_gb.")
            bar.update(file.write(chunk))
    if total is not None and done != total:
        raise _Interrupted("The connection was cut")
