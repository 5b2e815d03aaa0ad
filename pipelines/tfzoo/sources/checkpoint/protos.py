"""TensorFlow's protobuf classes, without the seconds and memory that importing it costs.

`scripts/tensorflow_definitions.py` writes the schemas into `generated/`. The classes live in a
pool of their own, so messages cross to TensorFlow's classes only as bytes.
"""

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

GENERATED = Path(__file__).with_name("generated")

_pool = descriptor_pool.DescriptorPool()
_schemas = descriptor_pb2.FileDescriptorSet.FromString((GENERATED / "schemas.binpb").read_bytes())
for _schema in _schemas.file:
    _pool.Add(_schema)


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"tensorflow.{name}"))


AttrValue = _message("AttrValue")
GraphDef = _message("GraphDef")
ConfigProto = _message("ConfigProto")
RunOptions = _message("RunOptions")
OpDef = _message("OpDef")
OpList = _message("OpList")
TensorProto = _message("TensorProto")
VariableDef = _message("VariableDef")
MetaGraphDef = _message("MetaGraphDef")
TensorInfo = _message("TensorInfo")
ObjectGraph = _message("TrackableObjectGraph")
SavedModel = _message("SavedModel")
BundleEntry = _message("BundleEntryProto")
BundleHeader = _message("BundleHeaderProto")
V1Record = _message("SavedTensorSlices")
