"""OpenSeq2Seq's CSV file of recordings and their transcripts."""

import csv
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfzoo.data.formats.base import Example, Format
from tfzoo.data.formats.named_files import NamedFiles
from tfzoo.records.labels import Transcript
from tfzoo_runtime.errors import TfzooError

_FILE, _TEXT = "wav_filename", "transcript"


class Transcripts(Format):
    """The rows wait in a temporary database. The column of transcripts is optional."""

    title = "a CSV file"

    def __init__(self, file: Path, root: Path | None) -> None:
        self._file = file
        self.shared_files = [file]
        # OpenSeq2Seq itself reads the paths from the working directory.
        self._files = NamedFiles(file, self._file_names, root, [file.parent, Path()])
        self._table = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._table.close)
        self._table.execute("CREATE TABLE rows (file TEXT, transcript TEXT)")
        try:
            inserted = self._table.executemany("INSERT INTO rows VALUES (?, ?)", _rows(file))
        except UnicodeDecodeError as error:
            raise TfzooError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
        except csv.Error as error:
            raise TfzooError(f"{file} is not valid CSV: {error}. Check its quotes.") from error
        self._count = inserted.rowcount

    def __len__(self) -> int:
        return self._count

    def example(self, number: int) -> Example:
        (file,), (name, text) = self.files_of(number), self._row(number)
        return Example(name, file, None if text is None else Transcript(text))

    def files_of(self, number: int) -> Sequence[Path]:
        return [self._files.find(self._row(number)[0])]

    def _file_names(self) -> Iterator[str]:
        return (name for (name,) in self._table.execute("SELECT file FROM rows"))

    def _row(self, number: int) -> tuple[str, str | None]:
        return self._table.execute("SELECT * FROM rows WHERE rowid = ?", [number + 1]).fetchone()


def _rows(file: Path) -> Iterator[tuple[str, str | None]]:
    """Yields each recording's path and its transcript."""
    with file.open(encoding="utf-8-sig", newline="") as stream:
        skipped, columns, delimiter = _header(stream, file)
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if not any(cells) or _as_columns(cells) == columns:  # joined files repeat the header
                continue
            row = dict(zip(columns, cells, strict=False))
            if any(cells[len(columns) :]) or not row.get(_FILE) or _TEXT in {*columns} - {*row}:
                raise TfzooError(
                    f"Line {skipped + reader.line_num} of {file} does not fit the columns "
                    f"{', '.join(columns)}. Fill each, and quote text that holds '{delimiter}'."
                )
            yield row[_FILE], row.get(_TEXT)


def _header(lines: Iterator[str], file: Path) -> tuple[int, list[str], str]:
    """Reads past any title. Returns the header's line number, the columns and their delimiter."""
    for number, line in enumerate(lines, 1):
        splits = {
            delimiter: _as_columns(next(csv.reader([line], delimiter=delimiter), []))
            for delimiter in ",;\t|"
        }
        for delimiter, columns in splits.items():
            if _FILE not in columns:
                continue
            if _TEXT not in columns and {*columns} - {_FILE, "wav_filesize", ""}:
                raise TfzooError(
                    f"{file} has the columns {', '.join(columns)}. Name that of the text `{_TEXT}`."
                )
            return number, columns, delimiter
    raise TfzooError(f"{file} has no header with the column {_FILE}. Add `{_FILE},{_TEXT}`.")


def _as_columns(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').lower().replace(" ", "_") for cell in cells]
