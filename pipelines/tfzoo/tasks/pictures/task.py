"""The base of the tasks whose model takes one picture."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from PIL import Image

from tfzoo.records.doubt import Doubt
from tfzoo.tasks.base import Arrays, Task, Value
from tfzoo.tasks.pictures import questions, stacks, wording
from tfzoo_runtime.pictures import feeding
from tfzoo_runtime.pictures.files import read_image
from tfzoo_runtime.pictures.layout import glimpse
from tfzoo_runtime.scaling import stated_scaling

if TYPE_CHECKING:
    from tfzoo_runtime import Model

Picture: TypeAlias = Image.Image | Arrays  # arrays are ready to be fed


class PictureTask(Task[Picture, Value]):
    """It prepares the picture. A subclass says what the outputs mean."""

    options: tuple[str, ...] = feeding.OPTIONS
    source_takes_any_size = False
    usual_range = feeding.UNIT_RANGE  # of black and white, where nothing tells the model's

    def read(self, model: "Model", files: Sequence[Path]) -> Picture:
        return read_image(files[0])

    def adopt(self, model: "Model", content: Image.Image | Arrays) -> Picture:
        return content if isinstance(content, Image.Image) else stacks.fit(model, content)

    def run(self, model: "Model", item: Picture) -> Value:
        if not isinstance(item, Image.Image):
            return self.decode(model, model(item), item)
        return self.decode(model, model(feeding.feeds_for(model, item, self.usual_range)), item)

    @abstractmethod
    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Value:
        """Returns what the model's outputs say of the item."""

    def doubts(self, model: "Model", item: Picture) -> list[Doubt]:
        if not (isinstance(item, Image.Image) and feeding.is_scaling_open(model)):
            return []
        return [questions.pixel_scale(feeding.picture_port(model), model.facts, self.usual_range)]

    def presumptions(self, model: "Model", item: Picture) -> list[Doubt]:
        if not isinstance(item, Image.Image):
            return []
        port, options = feeding.picture_port(model), model.processing_options
        if not port.dtype.startswith("float"):
            return []
        found = []
        if not (stated_scaling(port, options, model.facts) or feeding.is_scaling_open(model)):
            found.append(questions.pixel_scale(port, model.facts))
        if "channels" not in options and (order := questions.channel_order(port)):
            found.append(order)
        return list(map(questions.presumed, found))

    def preparation(self, model: "Model") -> str | None:
        return (
            wording.preparation(model, self.usual_range) if feeding.takes_a_picture(model) else None
        )

    def picture_of(self, item: Picture) -> Image.Image | None:
        if isinstance(item, Image.Image):
            return item
        return next(filter(None, map(glimpse, item.values())), None)
