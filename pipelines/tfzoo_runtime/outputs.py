"""What a call returns, where the source's serving signature names the outputs."""

from __future__ import annotations

from typing import Any


class Outputs(dict):
    """Arrays by tensor name. The signature's names find them too, but are not among the keys."""

    def __init__(self, arrays: dict[str, Any], tensors_by_name: dict[str, str]) -> None:
        super().__init__(arrays)
        self._tensors_by_name = tensors_by_name

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self[self._tensors_by_name[name]]

    def __contains__(self, name: Any) -> bool:
        return super().__contains__(name) or super().__contains__(self._tensors_by_name.get(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401
