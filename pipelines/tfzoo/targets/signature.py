"""The names under which a signature offers a model's inputs and outputs."""

import re
from collections.abc import Iterable


def signature_keys(tensors: Iterable[str], served: dict[str, str]) -> dict[str, str]:
    """Returns a key for each tensor: the source signature's, or its name as a valid keyword."""
    names = {tensor: name for name, tensor in served.items()}
    keys: dict[str, str] = {}
    for tensor in tensors:
        key = names.get(tensor, re.sub(r"\W|^(?=\d)", "_", tensor.removesuffix(":0")))
        while key in keys.values():
            key += "_"
        keys[tensor] = key
    return keys
