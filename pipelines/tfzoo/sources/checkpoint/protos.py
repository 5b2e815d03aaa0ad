"""TensorFlow's protobuf classes, without the seconds and memory that importing it costs.

The schemas come from the installed TensorFlow's generated modules, read as text. They live in a
pool of their own, so messages cross to TensorFlow's classes only as bytes.
"""

import ast
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory

from tfzoo.errors import TfzooError

_pool = descriptor_pool.DescriptorPool()
_pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
_added = {any_pb2.DESCRIPTOR.name}


def tensorflow_text(relative_path: str) -> str:
    """A file of the installed TensorFlow, by its path from site-packages."""
    spec = find_spec("tensorflow")
    if spec is None or spec.origin is None:
        raise TfzooError("TensorFlow is not installed. Install tfzoo with its dependencies.")
    return (Path(spec.origin).parents[1] / relative_path).read_text(encoding="utf-8")


def _add(schema: str) -> None:
    if schema in _added:
        return
    source = tensorflow_text(schema.removesuffix(".proto") + "_pb2.py")
    serialised = ast.literal_eval(re.findall(r"AddSerializedFile\((b'.*')\)", source)[0])
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialised).dependency:
        _add(dependency)
    _pool.AddSerializedFile(serialised)
    _added.add(schema)


def _message(schema: str, name: str) -> Any:
    _add(f"tensorflow/core/{schema}.proto")
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"tensorflow.{name}"))


AttrValue = _message("framework/attr_value", "AttrValue")
GraphDef = _message("framework/graph", "GraphDef")
TensorProto = _message("framework/tensor", "TensorProto")
VariableDef = _message("framework/variable", "VariableDef")
MetaGraphDef = _message("protobuf/meta_graph", "MetaGraphDef")
SavedModel = _message("protobuf/saved_model", "SavedModel")
BundleEntry = _message("protobuf/tensor_bundle", "BundleEntryProto")
BundleHeader = _message("protobuf/tensor_bundle", "BundleHeaderProto")
V1Record = _message("util/saved_tensor_slice", "SavedTensorSlices")
