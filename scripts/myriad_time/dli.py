"""Builds those of the DLI benchmark's models that Keras can give, and reads their frame rates."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.graph.openvino import Model, create, floats
from tfzoo.graph.serialise import from_graph_def
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.sources.checkpoint.protos import GraphDef
from tfzoo_runtime.ov import ov
from tfzoo_runtime.ports import Input

_RAW = {"include_preprocessing": False}
# By Open Model Zoo's name: Keras's class, the picture's side, and further arguments.
_IN_KERAS = {
    "densenet-121-tf": ("DenseNet121", 224, {}),
    "densenet-169-tf": ("DenseNet169", 224, {}),
    "efficientnet-b0": ("EfficientNetB0", 224, {}),
    "googlenet-v3": ("InceptionV3", 299, {}),
    "inception-resnet-v2-tf": ("InceptionResNetV2", 299, {}),
    "mobilenet-v1-0.50-224": ("MobileNet", 224, {"alpha": 0.5}),
    "mobilenet-v1-1.0-224-tf": ("MobileNet", 224, {}),
    "mobilenet-v2-1.0-224": ("MobileNetV2", 224, {}),
    "mobilenet-v2-1.4-224": ("MobileNetV2", 224, {"alpha": 1.4}),
    "mobilenet-v3-large-1.0-224-tf": ("MobileNetV3Large", 224, _RAW),
    "mobilenet-v3-small-1.0-224-tf": ("MobileNetV3Small", 224, _RAW),
    "vgg16": ("VGG16", 224, {}),
}
_SSD_CLASSES = {"mobilenet-ssd": 21, "ssd_mobilenet_v1_coco": 91}


def rates(folder: Path) -> dict[str, float]:
    """Returns the frames a second of asynchronous requests on OpenVINO 2021.4, by model."""
    with (folder / "myriad_fps.csv").open() as file:
        return {
            row["model"]: (float(row["fps_host_a"]) + float(row["fps_host_b"])) / 2
            for row in csv.DictReader(file)
            if (row["openvino"], row["batch"]) == ("2021.4", "1")
            and row["model"] in _IN_KERAS | _SSD_CLASSES
        }


def build(name: str) -> Model:
    import keras

    if name in _SSD_CLASSES:
        return _ssd(_SSD_CLASSES[name])
    application, side, arguments = _IN_KERAS[name]
    make = getattr(keras.applications, application)
    return _converted(make(weights=None, input_shape=(side, side, 3), **arguments))


def _converted(network: Any) -> Model:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    shape = [1, *network.input_shape[1:]]
    traced = tf.function(lambda image: network(image)).get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(traced)
    image = Input(frozen.inputs[0].name, "float32", shape, placeholder=frozen.inputs[0].op.name)
    graph = from_graph_def(GraphDef.FromString(frozen.graph.as_graph_def().SerializeToString()))
    return to_openvino(graph, [image], [output.name for output in frozen.outputs])


def _ssd(classes: int) -> Model:
    """Returns an SSD on MobileNet, laid out as the Object Detection API's."""
    import keras
    from keras import layers

    base = keras.applications.MobileNet((300, 300, 3), weights=None, include_top=False)
    maps = [base.get_layer("conv_pw_11_relu").output, base.output]
    for depth in (512, 256, 256, 128):
        narrow = layers.Conv2D(depth // 2, 1, activation="relu")(maps[-1])
        maps.append(layers.Conv2D(depth, 3, 2, "same", activation="relu")(narrow))

    def head(width: int) -> Any:
        pairs = zip(maps, (3, 6, 6, 6, 6, 6), strict=True)
        flat = [layers.Flatten()(layers.Conv2D(anchors * width, 1)(x)) for x, anchors in pairs]
        return layers.Concatenate()(flat)

    model = _converted(keras.Model(base.input, [head(4), keras.ops.sigmoid(head(classes))]))
    offsets, scores = (result.input_value(0) for result in model.get_results())
    priors = floats(np.full((1, 2, offsets.shape[1]), 0.1))
    attributes = {
        "num_classes": classes,
        "top_k": 100,
        "keep_top_k": [100],
        "nms_threshold": 0.6,
        "confidence_threshold": 0.3,
        "code_type": "caffe.PriorBoxParameter.CENTER_SIZE",
        "normalized": True,
    }
    boxes = create("DetectionOutput", [offsets, scores, priors], attributes, opset=1)
    return ov.Model([boxes], model.get_parameters())
