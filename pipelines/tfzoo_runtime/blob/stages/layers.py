"""Convolutions, products and pools that run on the shaves.

The kernels' layouts are those of GT/middleend/passes/sw_*_adaptation.cpp.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from tfzoo_runtime.blob.file import require
from tfzoo_runtime.blob.memory import Tensor, widened
from tfzoo_runtime.blob.stages import windows
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace, require_shape
from tfzoo_runtime.blob.stages.windows import Slide, Window
from tfzoo_runtime.compat import cache


def _read_window(operands: Operands, dilated: bool = False) -> Window:
    width, height, stride_x, stride_y, left, top = operands.parameters.unpack("6I")
    dilation_x, dilation_y = operands.parameters.unpack("2I") if dilated else (1, 1)
    return Window(
        Slide(height, stride_y, top, dilation_y), Slide(width, stride_x, left, dilation_x)
    )


def _planes(operands: Operands) -> tuple[np.ndarray, np.ndarray, Tensor]:
    """Returns the input and the output as `[channels, height, width]`, and the weights."""
    source, target, weights = operands.tensors(3)
    (image,), (output,) = source.arranged("NCHW"), target.arranged("NCHW")
    return image, output, weights


def _channels_innermost(operands: Operands) -> bool:
    return operands.tensors(1)[0].axes.endswith("C")


def _convolution(operands: Operands, unrolled: bool = False) -> Step:
    """It follows ref_convolution. The layout of the kernel depends on the stage's shapes."""
    window = _read_window(operands, dilated=True)
    image, output, weights = _planes(operands)
    taps, channels, filters = window.area, len(image), len(output)
    small = channels * filters <= 256 and window.down.size > 1
    spatial = small and window.across.size in (3, 5, 7, 9, 11) and _channels_innermost(operands)
    if unrolled:
        kernel = weights.constant().reshape(filters, taps, channels)
    elif spatial:
        kernel = weights.constant().reshape(taps, channels, filters).transpose(2, 0, 1)
    else:
        kernel = weights.constant().reshape(taps, filters, channels).transpose(1, 0, 2)
    wide_kernel = cache(lambda: np.ascontiguousarray(kernel, np.float32))

    def compute(_: Trace | None) -> np.ndarray:
        return windows.convolve(widened(image), wide_kernel(), window, output.shape[1:])

    return Step(compute, output, output.size * taps * channels, window=window)


def _depthwise_convolution(operands: Operands) -> Step:
    """It follows ref_convolution, with a group for each channel."""
    window = _read_window(operands, dilated=True)
    image, output, weights = _planes(operands)
    require(len(image) == len(output), "a depthwise layer changes its channels")
    kernel = widened(weights.constant()).reshape(window.area, len(image))

    def compute(_: Trace | None) -> np.ndarray:
        return windows.convolve_each_channel(widened(image), kernel, window, output.shape[1:])

    return Step(compute, output, output.size * window.area, window=window)


def _deconvolution(operands: Operands, depthwise: bool = False) -> Step:
    """It follows refDeconvolution. The taps are stored backwards (deconvolution_contents.cpp)."""
    window = _read_window(operands)
    image, output, weights = _planes(operands)
    kernel: np.ndarray
    if not depthwise:
        kernel = weights.constant().reshape(window.area, len(output), len(image))
    elif _channels_innermost(operands):
        kernel = weights.constant().reshape(window.area, len(output))
    else:
        kernel = weights.constant().reshape(len(output), window.area).T
    require(kernel.shape[-1] == len(image), "a depthwise layer changes its channels")

    def compute(_: Trace | None) -> np.ndarray:
        return windows.deconvolve(widened(image), widened(kernel[::-1]), window, output.shape[1:])

    return Step(compute, output, kernel.size * image[0].size, window=window)


def _dense(operands: Operands) -> Step:
    """It follows ref_innerproduct. The input has its channels innermost, and so have the rows."""
    source, target, weights = operands.tensors(3)
    matrix = weights.constant().reshape(source.array.size, target.array.size)
    wide_matrix = cache(lambda: widened(matrix))

    def compute(_: Trace | None) -> np.ndarray:
        return (widened(source.array).reshape(-1) @ wide_matrix()).reshape(target.array.shape)

    return Step(compute, target.array, matrix.size)


def _matrix_product(operands: Operands) -> Step:
    """It computes `alpha * a @ b + beta * c`, as gemm_ref does."""
    alpha, beta, has_addend, transpose_a, transpose_b = operands.parameters.unpack("2f3i")
    a, b, *addends, output = (tensor.array for tensor in operands.tensors(3 + bool(has_addend)))
    a = a.swapaxes(-1, -2) if transpose_a else a
    b = b.swapaxes(-1, -2) if transpose_b else b
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    require_shape(output, (*batch, a.shape[-2], b.shape[-1]))
    addends = [np.broadcast_to(addend, output.shape) for addend in addends]

    def compute(_: Trace | None) -> np.ndarray:
        return alpha * (widened(a) @ widened(b)) + sum(beta * widened(c) for c in addends)

    return Step(compute, output, output.size * a.shape[-1])


def _pool(operands: Operands, combine: np.ufunc) -> Step:
    """It follows ref_pool_common. Where an average counts its padding, that is taken to be as
    wide behind the image as before it."""
    window, leaves_out_padding = _read_window(operands), operands.parameters.word()
    images, output = (tensor.arranged("NCHW") for tensor in operands.tensors(2))
    require_shape(output, images.shape[:2] + output.shape[2:])

    def counts(slide: Slide, axis: int) -> np.ndarray:
        margin = 0 if leaves_out_padding else slide.padding
        return slide.covered(output.shape[axis], -margin, images.shape[axis] + margin)

    def compute(_: Trace | None) -> np.ndarray:
        pooled = windows.pool(widened(images), combine, window, output.shape[2:])
        if combine is np.add:
            pooled /= np.outer(counts(window.down, 2), counts(window.across, 3))
        return pooled

    return Step(compute, output, window=window)


KINDS = [
    Kind(0, "Conv", _convolution),
    Kind(1, "MaxPool", partial(_pool, combine=np.maximum)),
    Kind(2, "AvgPool", partial(_pool, combine=np.add)),
    Kind(4, "FC", _dense),
    Kind(8, "DepthConv", _depthwise_convolution),
    Kind(22, "Deconvolution", _deconvolution),
    Kind(49, "Im2ColConvolution", partial(_convolution, unrolled=True)),
    # GT/middleend/passes/sw_pooling_adaptation.cpp picks it where one window covers the image.
    Kind(60, "GlobalMaxPool", partial(_pool, combine=np.maximum)),
    Kind(63, "DepthDeconv", partial(_deconvolution, depthwise=True)),
    Kind(91, "GEMM", _matrix_product),
]
