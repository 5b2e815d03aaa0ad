"""Whether the compiler can cut a convolution into tiles that the engine holds.

Where it cannot, it gives the layer to the shaves without a word. The limits are those of its
`middleend/hw/tiling.cpp` and `middleend/hw/conv_tiling/hw_convolution_tiler.cpp`.
"""

import math

from tfzoo.lowering.myriad.engine.layer import Layer, in_lanes

_MOST_TILES = 15  # along each of the width, the height and the input's channels
_NARROWEST, _LARGEST = 64, 2048
_BANKS = (1, 2, 4, 8, 16)
_WEIGHTS_PER_BANK = 256
_SLICE_VALUES = 1 << 16  # in a slice of the on-chip memory, and in the engine's own buffer


def inputs_fit(layer: Layer) -> bool:
    height, width = _smallest_tile(layer)
    channels = math.ceil(layer.groups_at_once * layer.channels / _MOST_TILES)
    if _is_padded_by_engine(layer):  # a tile then also holds its neighbours' rows
        height = min(height + layer.down.kernel - 1, layer.down.length)
    lines = min(layer.down.kernel + layer.across.stride + 2 + (width <= 8), height)

    def fits(banks: int) -> bool:
        per_bank = math.ceil(channels / banks)
        values = per_bank * banks * in_lanes(width) * lines
        return per_bank * layer.taps <= _WEIGHTS_PER_BANK and values <= _SLICE_VALUES

    return max(height, width, channels) <= _LARGEST and any(map(fits, _BANKS))


def partial_sums(layer: Layer) -> int:
    """Returns into about how many parts the channels are cut. The shaves add up their sums."""
    lines = min(layer.down.kernel + layer.across.stride + 2, layer.down.length)
    values = in_lanes(_smallest_tile(layer)[1]) * lines
    most = min(_SLICE_VALUES / values, max(_BANKS) * _WEIGHTS_PER_BANK / layer.taps, _LARGEST)
    return math.ceil(layer.groups_at_once * layer.channels / most)


def most_filters(layer: Layer, cmx_slices: int) -> int:
    """Returns how many filters' outputs fit. The compiler never splits them, and gives a tile
    about half of the slices."""
    pads_itself = _is_padded_by_engine(layer)
    height, width = (
        min((length - (1 if pads_itself else axis.kernel)) // axis.stride + 1, axis.outputs)
        for length, axis in zip(_smallest_tile(layer), layer.axes, strict=True)
    )
    return int((cmx_slices // 2 + 0.5) * _SLICE_VALUES) // (height * in_lanes(width))


def _is_padded_by_engine(layer: Layer) -> bool:
    """Any other padding is a stage before the engine's."""
    return all((a.before, a.after) == (a.kernel // 2, (a.kernel - 1) // 2) for a in layer.axes)


def _smallest_tile(layer: Layer) -> tuple[int, int]:
    """Returns the height and the width of its input."""
    down, across = layer.axes
    pads_itself = _is_padded_by_engine(layer)
    width = across.length + (0 if pads_itself else across.before + across.after)
    widths = (
        math.ceil(width / count / across.stride) * across.stride
        for count in range(2, _MOST_TILES + 1)
    )
    rows = (math.ceil(down.outputs / _MOST_TILES) - 1) * down.stride
    narrowest = min((each for each in widths if each >= _NARROWEST), default=width)
    return rows + (1 if pads_itself else down.kernel), narrowest
