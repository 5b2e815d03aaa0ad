"""Rewrites an average pool that the engine refuses as a depthwise convolution that it takes."""

from functools import partial

import numpy as np

from tfzoo.graph.openvino import Model, Node, kind, shape
from tfzoo.lowering.myriad.axis import axes_of
from tfzoo.lowering.myriad.engine import forms
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.engine.layer import Layer

# The engine lacks the first of these kernels and strides, and the second hangs it.
_REFUSED = ((3, 3, 2), (5, 5, 3))


def as_layer(pool: Node) -> Layer | None:
    """Returns the convolution for an average that the compiler's `stages/pooling.cpp` would give
    to the shaves. A global one is left to become a reduction."""
    if kind(pool) != "AvgPool" or len(axes := axes_of(pool)) != 2:
        return None
    batch, channels, *_ = shape(pool.output(0))
    layer = Layer(batch, channels, 1, 1, *axes)
    is_padded = any(axis.before or axis.after for axis in axes)
    is_global = all(axis.outputs == 1 for axis in axes)
    if is_global or (is_padded and pool.get_attributes()["exclude-pad"]):
        return None
    is_uneven = any(a.kernel % 2 == 0 for a in axes) and any(a.length % 2 for a in axes)
    is_refused = (layer.down.kernel, layer.across.kernel, layer.across.stride) in _REFUSED
    return layer if is_uneven or is_refused or not layer.suits_the_engine else None


def rewrite(model: Model, editor: Editor) -> None:
    def edit(pool: Node) -> None:
        if (layer := as_layer(pool)) and (form := forms.best_form(layer)):
            sizes = [layer.groups, 1, 1, layer.down.kernel, layer.across.kernel]
            operands = pool.input_value(0), np.full(sizes, 1 / layer.taps), lambda data, _: data
            editor.replace(pool, pool, partial(forms.build, form, editor.cmx_slices, *operands))

    editor.visit(model, ("AvgPool",), edit)
