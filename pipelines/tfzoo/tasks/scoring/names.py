"""Finds a model's class by the name that a sample's label gives it."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

from tfzoo.display.order import by_number
from tfzoo_runtime.errors import TfzooError, listing

_MOST_CLASSES = 2**16  # a larger number is a name, such as a date


class ClassNumbers:
    """The classes by name. Its case and its accents' encoding count only to tell two apart."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self._as_written: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_code: dict[str, list[int]] = defaultdict(list)
        for number, name in names.items():
            self._as_written[name].append(number)
            self._by_name[_plain(name)].append(number)
            first_word = _plain(name).partition(" ")[0]
            if any(map(str.isdecimal, first_word)) and not first_word.isdecimal():
                self._by_code[first_word].append(number)  # ImageNet's "n01440764 tench"

    def find(self, name: str) -> int | None:
        """Returns None for an unknown name. One that several classes share is an error."""
        numbers = (
            self._as_written.get(name)
            or self._by_name.get(_plain(name))
            or self._by_code.get(_plain(name), [])
        )
        if len(numbers) > 1:
            raise TfzooError(
                f"Its class '{name}' could be any of the model's {listing(numbers)}. "
                "Give each a name of its own in the option `classes`."
            )
        return numbers[0] if numbers else None


def class_orders(among: Sequence[str], count: int | None) -> list[tuple[str, ...]]:
    """Returns the orders in which a model of `count` unnamed classes may have learnt these.

    The likelier comes first: Keras sorts as text, so that 10 comes before 2. There is none if the
    names are too few or too many.
    """
    names = list(among)
    if names and all(map(str.isdecimal, names)):  # the data may lack some numbers
        given = {int(name): name for name in names}
        total = count or min(max(given) + 1, _MOST_CLASSES)
        if len(given) == len(names) and max(given) < total:
            digits = max((len(name) for name in names if name.startswith("0")), default=0)
            names = [given.get(number, str(number).zfill(digits)) for number in range(total)]
    if count not in (None, len(names)):
        return []
    return list(dict.fromkeys([tuple(sorted(names)), tuple(sorted(names, key=by_number))]))


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
