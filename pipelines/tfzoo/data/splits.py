"""A text file that names the samples to take."""

import os
from collections import defaultdict
from pathlib import Path, PurePosixPath

from tfzoo.data.formats.base import Format, read_text
from tfzoo.data.formats.named_files import as_path
from tfzoo_runtime.errors import TfzooError, listing


def samples_in(split: Path, data: Format) -> list[int]:
    """Returns one sample for each line, which is the end of a path, with or without its suffix."""
    if data.holds_content:
        raise TfzooError(f"A split names files, and {data.title} has none. Leave it out.")
    if not split.is_file():
        raise TfzooError(f"The split {split} is no file. Check the path.")
    lines = [as_path(line) for line in map(str.strip, read_text(split).splitlines()) if line]
    wanted = {line.name for line in lines}
    namesakes: dict[str, list[tuple[int, int, Path]]] = defaultdict(list)
    homes: dict[int, str] = {}  # by a file's place in its sample, the folder of all such files
    for number in range(len(data)):
        for place, file in enumerate(map(Path.absolute, data.files_of(number))):
            homes[place] = os.path.commonpath([homes.get(place, file.parent), file.parent])
            for name in wanted & {file.name, file.stem}:
                namesakes[name].append((number, place, file))
    numbers, unknown = set(), []
    for line in lines:
        fits = [
            (depth, number)
            for number, place, file in namesakes[line.name]
            if (depth := _shared_folders(line, file, Path(homes[place]))) is not None
        ]
        best = {number for depth, number in fits if depth == max(fits)[0]}
        if len(best) > 1:
            files = listing(data.files_of(number)[0] for number in sorted(best))
            raise TfzooError(f"In {split}, {line} could be any of {files}. Add its folder.")
        numbers |= best
        unknown += [] if best else [line]
    if unknown or not lines:
        raise TfzooError(
            f"{split} must name samples of the data, one a line, but names "
            f"{listing(unknown) or 'nothing'}."
        )
    return sorted(numbers)


def _shared_folders(line: PurePosixPath, file: Path, home: Path) -> int | None:
    """Returns how many of their last folders agree, or None if the line means another folder.

    Above the data's home, the line may bear the folders of another machine.
    """
    named = [part for part in reversed(line.relative_to(line.anchor).parent.parts) if part != ".."]
    for depth, (name, folder) in enumerate(zip(named, file.parents, strict=False)):
        if name != folder.name:
            is_above = home.is_relative_to(folder) and not (folder.parent / name).is_dir()
            return depth if is_above else None
    return len(named)
