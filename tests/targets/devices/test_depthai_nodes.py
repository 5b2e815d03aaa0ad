"""depthai-nodes' own parsers read a blob's outputs as the source means them.

They need DepthAI 3, so they run in the Python that `TFZOO_DEPTHAI_NODES` names.
"""

import json
import os
import subprocess

import numpy as np
import pytest

import tfzoo
from tests.support.graphs import conv
from tests.targets.devices.models import IMAGE, MEAN, SCALE, Source, as_frame, needs_compiler, photo
from tests.targets.devices.test_camera import archive_of, dense
from tfzoo.tf import tf

PYTHON = os.environ.get("TFZOO_DEPTHAI_NODES")
pytestmark = [
    pytest.mark.slow,
    needs_compiler,
    pytest.mark.skipif(not PYTHON, reason="TFZOO_DEPTHAI_NODES names no Python"),
]
PROGRAM = """
import json, sys
import numpy as np
from depthai_nodes import node
from depthai_nodes.message.creators import create_classification_message

head, tensor = json.load(sys.stdin)
parser, about = getattr(node, head["parser"]), head["metadata"]
if head["parser"] == "SegmentationParser":
    print(parser.compute(np.float32(tensor)).tolist())
else:
    scores = parser.compute(np.float32(tensor), is_softmax=about["is_softmax"])
    message = create_classification_message(about["classes"], scores)
    print(json.dumps(dict(zip(message.classes, map(float, message.scores)))))
"""


def parsed(result):
    (head,) = archive_of(result)["heads"]
    outputs = tfzoo.load(result.folder / "device_0.blob")({"frame": as_frame(photo())})
    order = json.dumps([head, outputs[head["outputs"][0]].tolist()])
    offline = os.environ | {"DEPTHAI_PROTOCOL": "usb", "DEPTHAI_TELEMETRY": "0"}
    printed = subprocess.check_output([PYTHON, "-c", PROGRAM], input=order, text=True, env=offline)
    return json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize(("classes", "activation"), [(1, tf.sigmoid), (3, tf.nn.softmax)])
def test_a_mask(convert, tmp_path, classes, activation):
    source = Source(tmp_path, lambda x: activation(conv(tf.tanh(conv(x, 8)), classes)))
    (scores,) = source((photo() - MEAN) / SCALE)
    mask = scores.argmax(2) if classes > 1 else scores[..., 0] > 0.5
    assert len(np.unique(mask)) > 1
    assert np.mean(parsed(convert(source, "oak", IMAGE, "model.task=segmentation")) == mask) > 0.98


@pytest.mark.parametrize("activation", [tf.nn.softmax, tf.identity])
def test_class_scores(convert, as_classifier, tmp_path, activation):
    source = Source(tmp_path, lambda x: activation(dense(tf.reduce_mean(conv(x, 8), [1, 2]))))
    (scores,) = source((photo() - MEAN) / SCALE)
    expected = scores if activation is tf.nn.softmax else np.exp(scores) / np.exp(scores).sum()
    result = convert(source, "oak", *as_classifier)
    found, (head,) = parsed(result), archive_of(result)["heads"]
    np.testing.assert_allclose([found[n] for n in head["metadata"]["classes"]], expected, atol=0.01)
