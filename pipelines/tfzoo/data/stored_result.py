"""Opens a stored result for real inputs, with other processing options if the user gives any."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.config.processing import settled
from tfzoo.data.input_watch import InputWatch
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError, did_you_mean
from tfzoo_runtime.model import EMULATOR, Model


class StoredResult(Model):
    """A result whose `watch` sees all that it is fed."""

    def __init__(self, folder: Path, device: str | None, task: str | None = None) -> None:
        super().__init__(folder, device)
        self.is_emulated = (device or "").lower() == EMULATOR
        self.watch = InputWatch(self.facts)
        self.processing = tasks.entry_of(task).name if task else self.processing

    def __call__(self, inputs: Mapping[str, Any] | Any) -> dict[str, np.ndarray]:
        outputs = super().__call__(inputs)
        self.watch.see(self._by_tensor(inputs))
        return outputs

    def set_options(self, options: Mapping[str, Any], task: tasks.Entry) -> None:
        """Puts these before the stored options. One that the task does not read is an error."""
        known = task.load().options
        for name in options:
            if known is not None and name not in known:
                raise TfzooError(
                    f"The {task.name} task has no option '{name}'.{did_you_mean(name, known)} "
                    f"It takes {', '.join(known)}."
                )
        outdated = ("mean", "scale") if "range" in options else ()
        kept = {name: v for name, v in self.processing_options.items() if name not in outdated}
        self.processing_options = kept | settled(options)


def truest_device(folder: Path) -> str | None:
    """Returns the emulator for a result with compiled blobs, whose numbers are the device's."""
    return EMULATOR if any(folder.glob("*.blob")) else None
