"""Takes what is private out of a record before it is stored in a result or a zoo.

Messages are written for the terminal, with full paths. Every record passes through `shareable`
on its way to a file, so no message needs care of its own.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from tfzoo.records.plain import Json

HIDDEN = "<path>"
# These may name a file that is missing, or that is looked for beside the checkpoint.
_PATH_KEYS = re.compile(
    r"checkpoint|out|cache|verify\.inputs|model\.(graph|code|data(\.(path|root|split))?"
    r"|source\.(url|mirrors)|detector\.(pipeline_config|label_map)|processing_options\.config)"
)
# The name of the checkpoint's own file stays, as it tells which weights a result has.
_CHECKPOINT_KEYS = re.compile(r"checkpoint|model\.(graph|source\.url)")
_WORD = re.compile(r"[\w-]+")
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SAMPLE_SUFFIX = (
    r"(?i:\.(?:png|jpe?g|jfif|bmp|gif|tiff?|webp|p[pg]m|heic|dcm|wav|flac|ogg|mp3|npy|csv"
    r"|(?:tf)?records?)\b)"
)
_SAMPLE_NAME = re.compile(
    rf"(?<=\s')[^'\n]*{_SAMPLE_SUFFIX}(?=')|(?<![^\s'\"(])[^\s'\"(]+{_SAMPLE_SUFFIX}"
)
_ABSOLUTE = r"(?<![\w./>)\]*+?^-])(?P<top>/[\w.@-]+)|(?<!\w)(?:file://|~/|[A-Za-z]:\\)"
# A config that was refused cannot tell its paths, but its message may quote one.
_REFUSED_VALUE = re.compile(r"(?<=, but is )['\"\[{].*/.*['\"\]}]")
_REST_OF_WORD = re.compile(r"\S*?(?=[.,:;'\")\]]*(?:\s|$))")
_REST_OF_NAME = re.compile(rf"(?:(?![.,:;] | /).)*?\w{_SAMPLE_SUFFIX}")
_WORD_END = re.compile(r"(?=[\s/.,:;'\")]|$)")
# These keys hold the names that the result itself is made of.
_OWN_NAMES = ("files", "nodes", "tensor", "folder", "model", "target")
_LONGEST_PATH = 1024
_INSTALLATION = re.compile(r'(?<=File ")[^"\n]*[/\\](?:site-packages|pipelines|python3\.\d+)[/\\]')


def public(text: str) -> str:
    """Returns the text without its URLs' user names, passwords, queries and fragments."""
    text = re.sub(r"(?<=://)[^/\s\"]+@", "", text)
    text = re.sub(r"(://[^\s\"?#]*)[?#][^\s\"]*?(?=[.,:;')]*(?:[\s\"]|$))", r"\1", text)
    return re.sub(r"(/[^\s?]*)\?[\w%.-]+=[^\s\"]*", r"\1", text)  # as HTTP clients quote a request


def _is_path(value: str) -> bool:
    """Returns whether a setting names a place on this machine. A bare word may do so by chance."""
    if _WORD.fullmatch(value) or not any(map(str.isalnum, value)):
        return False
    return value.startswith("~/") or os.path.lexists(value)


def names_a_place(key: str, value: object) -> bool:
    """Returns whether the value of this dotted key is a path or a URL."""
    if not (isinstance(value, str) and value):
        return False
    return bool(_PATH_KEYS.fullmatch(key) or _URL.match(value)) or _is_path(value)


def shareable(record: Json, config: Json | None = None) -> Json:
    """Returns a manifest or an index without paths, samples' names, and the secrets of URLs.

    The job's config, which a manifest holds itself, tells of relative and missing paths.
    """
    places: set[str] = set()
    cleaned = _without_places(config or record.get("config", {}), "", places)
    if "config" in record:
        record = record | {"config": cleaned}
    return _Redactor(places).value(record, "")


def _without_places(value: Any, key: str, found: set[str]) -> Any:
    """Returns a config's value without its paths, and adds those and its URLs to `found`."""
    if isinstance(value, dict):
        return {k: _without_places(v, f"{key}.{k}".lstrip("."), found) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_places(item, key, found) for item in value]
    if names_a_place(key, value):
        if "/" in value or not _CHECKPOINT_KEYS.fullmatch(key):
            found.add(value)
        return _bare(value) if _URL.match(value) else HIDDEN
    return value


def _bare(url: str) -> str:
    """Is `public` for one whole URL, whose password or query may hold spaces and quotes."""
    return re.split(r"[?#]", re.sub(r"(?<=://)[^/]+@", "", url))[0]


class _Redactor:
    def __init__(self, places: set[str]) -> None:
        self._places = places
        self._urls = sorted(filter(_URL.match, places), key=len, reverse=True)
        given = {place for place in places if not _URL.match(place)}
        paths = sorted(given | set(map(os.path.abspath, given)), key=len, reverse=True)
        # A folder named like a word, such as `data`, is told from that word by its slash.
        starts = (
            rf"(?<![\w.-]){re.escape(path)}" + ("(?=/)" if _WORD.fullmatch(path) else r"(?!\w)")
            for path in paths
            if path.strip("./")
        )
        self._start = re.compile("|".join([*starts, _ABSOLUTE]))

    def value(self, value: Any, key: str) -> Any:
        if key in _OWN_NAMES and not isinstance(value, dict):
            return value
        if key == "differ_most":
            return []
        if key == "page":
            return None
        if isinstance(value, dict):
            if "location" in value and not _URL.match(value["location"]):
                value = value | {"location": value.get("weights") or value.get("graph") or HIDDEN}
            return {name: self.value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, key) for item in value]
        if isinstance(value, str):
            return HIDDEN if key == "inputs" and value in self._places else self._text(value)
        return value

    def _text(self, text: str) -> str:
        for url in self._urls:
            text = text.replace(url, _bare(url))
        text = _REFUSED_VALUE.sub(HIDDEN, _INSTALLATION.sub("", public(text)))
        return _SAMPLE_NAME.sub(HIDDEN, HIDDEN.join(self._between_paths(text)))

    def _between_paths(self, text: str) -> Iterator[str]:
        done = 0
        for found in self._start.finditer(text):
            # A pattern for variables' names may begin with a slash too.
            is_pattern = found["top"] and not os.path.lexists(found["top"])
            if found.start() >= done and not is_pattern:
                yield text[done : found.start()]
                done = _end_of_path(text, found.start(), found.end())
        yield text[done:]


def _end_of_path(text: str, start: int, least: int) -> int:
    """Returns where a path ends. It may hold spaces, so the disk is asked how far it goes."""
    ends = (each.start() for each in _WORD_END.finditer(text, least, start + _LONGEST_PATH))
    end = max((end for end in ends if os.path.lexists(text[start:end])), default=least)
    missing_file = _REST_OF_NAME.match(text, end) if text[end : end + 1] == "/" else None
    rest = missing_file or _REST_OF_WORD.match(text, end)
    return rest.end() if rest else end
