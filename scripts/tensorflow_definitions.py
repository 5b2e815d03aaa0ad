"""Writes the definitions that let tfzoo read a checkpoint without importing TensorFlow.

Run `python scripts/tensorflow_definitions.py` after a change of TensorFlow's version.
"""

from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2
from tensorflow.core.framework import op_def_pb2, variable_pb2
from tensorflow.core.protobuf import config_pb2, saved_model_pb2, tensor_bundle_pb2
from tensorflow.core.util import saved_tensor_slice_pb2

FOLDER = Path(__file__).parents[1] / "pipelines/tfzoo/sources/checkpoint/generated"
FILE_FORMATS = (saved_model_pb2, variable_pb2, tensor_bundle_pb2, saved_tensor_slice_pb2)


def schemas() -> Any:
    """Returns the protobuf schemas of files and sessions, each after those that it depends on."""
    files = descriptor_pb2.FileDescriptorSet()

    def add(descriptor: Any) -> None:
        if all(file.name != descriptor.name for file in files.file):
            for dependency in descriptor.dependencies:
                add(dependency)
            descriptor.CopyToProto(files.file.add())

    for module in (*FILE_FORMATS, config_pb2):
        add(module.DESCRIPTOR)
    return files


def signatures() -> Any:
    """Returns the arguments and attributes of every op in `tf.raw_ops`, without their prose."""
    graph, listed = tf.Graph(), op_def_pb2.OpList()
    for name in sorted(name for name in dir(tf.raw_ops) if name[0].isupper()):
        definition, op = graph.op_def_for_type(name), listed.op.add(name=name)
        op.input_arg.extend(definition.input_arg)
        op.output_arg.extend(definition.output_arg)
        op.attr.extend(definition.attr)
        for part in (*op.input_arg, *op.output_arg, *op.attr):
            part.ClearField("description")
        for attribute in op.attr:
            attribute.ClearField("allowed_values")
    return listed


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, message in (("schemas", schemas()), ("signatures", signatures())):
        (FOLDER / f"{name}.binpb").write_bytes(message.SerializeToString(deterministic=True))
