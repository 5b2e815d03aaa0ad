"""TensorFlow's C API, which imports and runs graphs.

Its library loads in a seventh of the time that the Python package takes, and has the same kernels.
"""

import ctypes
import re
import sys
import weakref
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.tensors import DType
from tfzoo_runtime.errors import TensorFlowError
from tfzoo_runtime.ports import split_name
from tfzoo_runtime.tf_environment import make_quiet

_FILES = {"darwin": "libtensorflow_cc.2.dylib", "win32": "python/_pywrap_tensorflow_common.dll"}
_DEADLINE_EXCEEDED = 4
_STRING_BYTES = 24  # the size of a TF_TString
_NODE = re.compile(r"\{\{(?:function_)?node (\S+?)\}\}")
_FAILED_NODE = re.compile(r"\[\[\{\{node (\S+?)\}\}")


class NeverEnds(TensorFlowError):
    """A run was stopped at its time limit."""


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class _Given(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("length", c_size_t), ("deallocator", c_void_p))


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p))


_Deallocator = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_void_p)
_LEFT_TO_PYTHON = _Deallocator(lambda data, size, argument: None)
_P = c_void_p
# Each function's result, and then its arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "NewStatus": (_P,),
    "GetCode": (c_int, _P),
    "Message": (c_char_p, _P),
    "DeleteStatus": (None, _P),
    "NewBuffer": (ctypes.POINTER(_Buffer),),
    "DeleteBuffer": (None, _P),
    "NewGraph": (_P,),
    "DeleteGraph": (None, _P),
    "NewImportGraphDefOptions": (_P,),
    "DeleteImportGraphDefOptions": (None, _P),
    "GraphImportGraphDef": (None, _P, _P, _P, _P),
    "GraphGetOpDef": (None, _P, c_char_p, _P, _P),
    "GraphOperationByName": (_P, _P, c_char_p),
    "GraphGetTensorNumDims": (c_int, _P, _Output, _P),
    "GraphGetTensorShape": (None, _P, _Output, _P, c_int, _P),
    "OperationNumOutputs": (c_int, _P),
    "OperationOutputType": (c_int, _Output),
    "NewSessionOptions": (_P,),
    "SetConfig": (None, _P, c_char_p, c_size_t, _P),
    "DeleteSessionOptions": (None, _P),
    "NewSession": (_P, _P, _P, _P),
    "SessionRun": (None, _P, _P, _P, _P, c_int, _P, _P, c_int, _P, c_int, _P, _P),
    "DeleteSession": (None, _P, _P),
    "NewTensor": (_P, c_int, _P, c_int, _P, c_size_t, _Deallocator, _P),
    "DeleteTensor": (None, _P),
    "TensorType": (c_int, _P),
    "NumDims": (c_int, _P),
    "Dim": (c_int64, _P, c_int),
    "TensorData": (_P, _P),
    "StringInit": (None, _P),
    "StringCopy": (None, _P, c_char_p, c_size_t),
    "StringGetDataPointer": (_P, _P),
    "StringGetSize": (c_size_t, _P),
    "StringDealloc": (None, _P),
}


@cache
def library() -> Any:
    """Returns the installed package's own library, which a later import of the package shares."""
    make_quiet()
    package: Any = find_spec("tensorflow")
    file = _FILES.get(sys.platform, "libtensorflow_cc.so.2")
    loaded = ctypes.CDLL(str(Path(package.origin).parent / file))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, f"TF_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def _checked(doing: str, function: Any, *arguments: Any) -> Any:
    """Calls a function that ends in a status, and raises the error that it reports."""
    status = library().TF_NewStatus()
    try:
        result = function(*arguments, status)
        if not (code := library().TF_GetCode(status)):
            return result
        text = library().TF_Message(status).decode(errors="replace")
    finally:
        library().TF_DeleteStatus(status)
    kind = NeverEnds if code == _DEADLINE_EXCEEDED else TensorFlowError
    node = next(iter(_FAILED_NODE.findall(text)), "")
    raise kind.of(doing, _NODE.sub(r"\1", text), node)


def _buffer(content: bytes) -> Any:
    """Returns a TF_Buffer that shares the bytes, and keeps them alive."""
    return ctypes.byref(_Given(content, len(content), None))


@cache
def op_definition(op: str) -> Any:
    """Returns the installed TensorFlow's definition of the op, or None if it has none."""
    graph, found = NativeGraph(b""), library().TF_NewBuffer()
    try:
        _checked("define an op", library().TF_GraphGetOpDef, graph.handle, op.encode(), found)
        return protos.OpDef.FromString(ctypes.string_at(found[0].data, found[0].length))
    except TensorFlowError:
        return None
    finally:
        library().TF_DeleteBuffer(found)


def _freed_with(owner: object, free: Any, *arguments: Any) -> None:
    weakref.finalize(owner, free, *arguments).atexit = False


class NativeGraph:
    """A serialised GraphDef, imported. That infers its shapes, and refuses any that conflict."""

    def __init__(self, graph_def: bytes) -> None:
        self.handle = library().TF_NewGraph()
        _freed_with(self, library().TF_DeleteGraph, self.handle)
        options, load = library().TF_NewImportGraphDefOptions(), library().TF_GraphImportGraphDef
        try:
            _checked("import the graph", load, self.handle, _buffer(graph_def), options)
        finally:
            library().TF_DeleteImportGraphDefOptions(options)

    def output_count(self, node: str) -> int:
        """Returns 0 for a node that the graph lacks."""
        operation = library().TF_GraphOperationByName(self.handle, node.encode())
        return library().TF_OperationNumOutputs(operation) if operation else 0

    def output(self, tensor: str) -> _Output:
        node, port = split_name(tensor)
        if not 0 <= port < self.output_count(node):
            raise TensorFlowError.of("run the graph", f"it has no tensor {tensor}")
        return _Output(library().TF_GraphOperationByName(self.handle, node.encode()), port)

    def dtype(self, tensor: str) -> DType:
        return DType.from_number(library().TF_OperationOutputType(self.output(tensor)))

    def shape(self, tensor: str) -> list[int] | None:
        place, doing = (self.handle, self.output(tensor)), "infer a shape"
        if (rank := _checked(doing, library().TF_GraphGetTensorNumDims, *place)) < 0:
            return None
        sizes = (c_int64 * rank)()
        _checked(doing, library().TF_GraphGetTensorShape, *place, sizes, rank)
        return sizes[:]


class Fed:
    """A value for one of a graph's tensors. It shares the array's memory where that is aligned."""

    def __init__(self, graph: NativeGraph, tensor: str, value: Any) -> None:
        self.output, dtype = graph.output(tensor), graph.dtype(tensor)
        try:
            self.array = np.asarray(value, _numpy_dtype(dtype), order="C")
        except (ValueError, TypeError, OverflowError) as error:
            raise TensorFlowError.of("run the graph", f"{tensor} takes {dtype}: {error}") from error
        given, taken = list(self.array.shape), graph.shape(tensor)
        if taken is not None and (
            len(taken) != len(given)
            or any(a not in (-1, b) for a, b in zip(taken, given, strict=True))
        ):
            cause = f"{tensor} has the shape {taken}, and cannot take a value of shape {given}"
            raise TensorFlowError.of("run the graph", cause)
        memory = _strings(self.array) if dtype == "string" else self.array
        sizes = (c_int64 * len(given))(*given)
        content = (memory.ctypes.data, memory.nbytes, _LEFT_TO_PYTHON, None)
        self.handle = library().TF_NewTensor(dtype.number, sizes, len(given), *content)
        _freed_with(self, _delete_fed, self.handle, memory, dtype)


def _strings(texts: np.ndarray) -> np.ndarray:
    """Returns the memory of a TF_TString for each text."""
    if not all(isinstance(text, str | bytes) for text in texts.flat):
        raise TensorFlowError.of("run the graph", "a string input was given other values")
    memory = np.zeros((texts.size, _STRING_BYTES), np.uint8)
    for row, text in zip(memory, texts.flat, strict=True):
        content = text.encode() if isinstance(text, str) else bytes(text)
        library().TF_StringInit(row.ctypes.data)
        library().TF_StringCopy(row.ctypes.data, content, len(content))
    return memory


def _delete_fed(handle: int, memory: np.ndarray, dtype: DType) -> None:
    library().TF_DeleteTensor(handle)
    for row in memory if dtype == "string" else ():
        library().TF_StringDealloc(row.ctypes.data)


def _numpy_dtype(dtype: DType) -> np.dtype:
    if dtype == "bfloat16":
        from ml_dtypes import bfloat16

        return np.dtype(bfloat16)
    if dtype in ("resource", "variant") or dtype.startswith("unknown"):
        raise TensorFlowError.of("run the graph", f"a tensor of {dtype} is no array")
    return dtype.numpy


def _copied_out(tensor: int) -> np.ndarray:
    api = library()
    dtype, data = DType.from_number(api.TF_TensorType(tensor)), api.TF_TensorData(tensor)
    shape = [api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))]
    array = np.empty(shape, _numpy_dtype(dtype))
    if dtype != "string":
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
        return array
    for index in range(array.size):
        text = data + index * _STRING_BYTES
        start, length = api.TF_StringGetDataPointer(text), api.TF_StringGetSize(text)
        array.flat[index] = ctypes.string_at(start, length)
    return array


class NativeSession:
    """Runs a graph under a ConfigProto. Other threads go on while it does."""

    def __init__(self, graph: NativeGraph, config: Any) -> None:
        api, doing, settings = library(), "run the graph", config.SerializeToString()
        self._graph, options = graph, api.TF_NewSessionOptions()
        try:
            _checked(doing, api.TF_SetConfig, options, settings, len(settings))
            self._handle = _checked(doing, api.TF_NewSession, graph.handle, options)
        finally:
            api.TF_DeleteSessionOptions(options)
        _freed_with(self, _checked, "end a session", api.TF_DeleteSession, self._handle)

    def run(
        self, fetches: Sequence[str], feeds: Mapping[str, Fed], options: Any
    ) -> dict[str, np.ndarray]:
        """`options` is a RunOptions."""
        values = {name: feeds[name].array for name in fetches if name in feeds}
        if not (wanted := [name for name in dict.fromkeys(fetches) if name not in values]):
            return values
        made = (_P * len(wanted))()
        inputs = (_Output * len(feeds))(*(each.output for each in feeds.values()))
        given = (_P * len(feeds))(*(each.handle for each in feeds.values()))
        outputs = (_Output * len(wanted))(*map(self._graph.output, wanted))
        ports = (inputs, given, len(feeds), outputs, made, len(wanted), None, 0, None)
        try:
            limits = _buffer(options.SerializeToString())
            _checked("run the graph", library().TF_SessionRun, self._handle, limits, *ports)
            values.update(zip(wanted, map(_copied_out, made), strict=True))
        finally:
            for tensor in filter(None, made):
                library().TF_DeleteTensor(tensor)
        return {name: values[name] for name in fetches}
