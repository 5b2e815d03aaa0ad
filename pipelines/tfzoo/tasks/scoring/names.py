"""Finds a model's class by the name that a sample's label gives it."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from tfzoo_runtime.errors import TfzooError, listing


class ClassNumbers:
    """The classes by name, whatever its case and however its accents are encoded."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_code: dict[str, list[int]] = defaultdict(list)
        for number, name in names.items():
            self._by_name[_plain(name)].append(number)
            # ImageNet's folders bear the codes of lines such as "n01440764 tench".
            first_word = _plain(name).partition(" ")[0]
            if any(map(str.isdecimal, first_word)) and not first_word.isdecimal():
                self._by_code[first_word].append(number)

    def find(self, name: str) -> int | None:
        """Returns None for an unknown name. One that several classes share is an error."""
        numbers = self._by_name.get(_plain(name)) or self._by_code.get(_plain(name), [])
        if len(numbers) > 1:
            raise TfzooError(
                f"Its class '{name}' could be any of the model's {listing(numbers)}. "
                "Give each a name of its own in the option `classes`."
            )
        return numbers[0] if numbers else None


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
