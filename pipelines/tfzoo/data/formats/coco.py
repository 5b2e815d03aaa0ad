"""COCO's JSON file of images, annotations and categories."""

import codecs
import json
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import ijson

from tfzoo.data.formats.base import Example, Format
from tfzoo.data.formats.named_files import NamedFiles
from tfzoo.records.labels import LabelledObject, Objects
from tfzoo_runtime.errors import TfzooError


def _entries(file: Path, section: str) -> Iterator[Any]:
    with file.open("rb") as stream:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:  # ijson takes only bytes
            stream.seek(0)
        yield from ijson.items(stream, f"{section}.item", use_float=True)


def is_coco(file: Path) -> bool:
    """Tells whether the file lists images. One that cannot be read counts, so that it is named."""
    try:
        with closing(_entries(file, "images")) as images:  # type: ignore[type-var]
            return isinstance(next(images, None), dict)
    except (ijson.JSONError, UnicodeError):
        return True


def _name_of(category: dict[str, Any]) -> str | None:
    name = category.get("name")
    return None if name is None else str(name).strip() or None


class Coco(Format):
    """The file is parsed as a stream into a temporary database, as it may be larger than memory."""

    title = "COCO JSON"

    def __init__(self, file: Path, root: Path | None) -> None:
        self._file = file
        self.shared_files = [file]
        part = file.stem.rpartition("_")[2]  # instances_val2017.json lists val2017/
        homes = [file.absolute().parent, file.absolute().parent.parent]
        inner = (part, f"images/{part}", "", "images", "data", "JPEGImages")
        usual = [home / name for home in homes for name in inner]
        self._tables = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._tables.close)
        self._tables.execute("CREATE TABLE images (id TEXT UNIQUE, entry TEXT)")
        with self._explained("an image"):
            rows = ((str(each["id"]), json.dumps(each)) for each in _entries(file, "images"))
            self._count = self._tables.executemany(
                "INSERT INTO images VALUES (?, ?)", rows
            ).rowcount
        self._files = NamedFiles(file, self._file_names, root, list(filter(Path.is_dir, usual)))

    def __len__(self) -> int:
        return self._count

    def example(self, number: int) -> Example:
        image, (file,), categories = self._image(number), self.files_of(number), self._categories
        query = "SELECT entry FROM annotations WHERE image = ? ORDER BY rowid"
        rows = self._tables.execute(query, [str(image["id"])])
        with self._explained(f"an annotation of {file.name}"):
            objects = [self._object(json.loads(entry), categories) for (entry,) in rows]
            width, height = (int(image.get(side) or 0) for side in ("width", "height"))
        size = (width, height) if width and height else None
        return Example(image["file_name"], file, Objects(size, objects))

    def files_of(self, number: int) -> Sequence[Path]:
        with self._explained("an image"):
            return [self._files.find(self._image(number)["file_name"])]

    def _file_names(self) -> Iterator[str]:
        return (self._image(number)["file_name"] for number in range(self._count))

    def _image(self, number: int) -> dict[str, Any]:
        query = "SELECT entry FROM images WHERE rowid = ?"
        return json.loads(self._tables.execute(query, [number + 1]).fetchone()[0])

    @cached_property
    def _categories(self) -> dict[int, str | None]:
        """The names by number. The annotations come with them, as a cached run needs neither."""
        self._read_annotations()
        with self._explained("a category"):
            return {int(each["id"]): _name_of(each) for each in _entries(self._file, "categories")}

    def _read_annotations(self) -> None:
        self._tables.execute("CREATE TABLE annotations (image TEXT, entry TEXT)")
        with self._explained("an annotation"):
            rows = (
                (str(a["image_id"]), json.dumps(a)) for a in _entries(self._file, "annotations")
            )
            self._tables.executemany("INSERT INTO annotations VALUES (?, ?)", rows)
        self._tables.execute("CREATE INDEX by_image ON annotations (image)")
        strays = "SELECT image FROM annotations WHERE image NOT IN (SELECT id FROM images)"
        if stray := self._tables.execute(strays).fetchone():
            raise TfzooError(
                f"{self._file} has an annotation of image {stray[0]}, which is not among its "
                "`images`. Add the image, or remove the annotation."
            )

    def _object(self, entry: dict[str, Any], categories: dict[int, str | None]) -> LabelledObject:
        number = int(entry["category_id"])
        if categories and number not in categories:
            raise ValueError(f"its category_id {number} is not among the `categories`")
        left, top, width, height = map(float, entry["bbox"])
        return LabelledObject(
            categories.get(number),
            number,
            (left, top, width, height),
            outline=entry.get("segmentation") or None,
            crowd=bool(int(entry.get("iscrowd") or 0)),
        )

    @contextmanager
    def _explained(self, part: str) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise TfzooError(f"{self._file} is not UTF-8 text. Save it as UTF-8.") from error
        except ijson.JSONError as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise TfzooError(
                f"{self._file} is not valid JSON: {reason}. Save it as JSON in UTF-8."
            ) from error
        except sqlite3.IntegrityError as error:
            raise TfzooError(f"Two images of {self._file} have one id. Correct it.") from error
        except KeyError as error:
            raise TfzooError(f"In {self._file}, {part} has no {error}. Add it.") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise TfzooError(f"In {self._file}, {part} is not COCO's: {error}.") from error
