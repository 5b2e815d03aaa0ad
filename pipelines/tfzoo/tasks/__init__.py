"""What happens before and after a model, apart from the pipeline that converts it.

A model file names one module here in `processing`. The module has
`predict(model, files, out)` and may have `make_inputs(inputs, rng, options)`, which gives
verification meaningful values for some or all of the inputs.
"""

import importlib
from types import ModuleType

from tfzoo.errors import TfzooError

NAMES = ("arrays", "detection", "image", "kitti", "speech")


def find(name: str) -> ModuleType:
    if name not in NAMES:
        raise TfzooError(
            f"There is no processing named '{name}'. "
            f"Set model.processing to one of: {', '.join(NAMES)}."
        )
    module = "detection.predict" if name == "detection" else name
    return importlib.import_module(f"{__name__}.{module}")
