from collections import Counter

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from tfzoo.tf import tf

v1 = tf.compat.v1
_BUILT_IN = {number: name for name, number in vars(schema.BuiltinOperator).items()}


def verdict(result):
    return result.manifest["verify"]["verdict"]


def onnx_ops(result):
    return Counter(node.op_type for node in onnx.load(result.folder / "model.onnx").graph.node)


def tflite_ops(result):
    model = schema.ModelT.InitFromPackedBuf((result.folder / "model.tflite").read_bytes())
    codes = [model.operatorCodes[op.opcodeIndex] for op in model.subgraphs[0].operators]
    return Counter(
        c.customCode.decode() if c.customCode else _BUILT_IN[c.builtinCode] for c in codes
    )


def weights(*shape, seed=0):
    values = np.random.default_rng(seed).normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
    return values.astype(np.float32)


def small_network(shape=(None, None, None, 3)):
    x = v1.placeholder(tf.float32, shape, "x")
    hidden = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 3, 64), 1, "SAME"))
    return [tf.nn.conv2d(hidden, weights(3, 3, 64, 32), 2, "SAME", name="y")]
