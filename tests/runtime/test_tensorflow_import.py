"""TensorFlow is imported without Keras, which a user's program can still have afterwards."""

import subprocess
import sys

PROGRAM = """
import sys
from tfzoo_runtime.tf import tf
print("keras" in sys.modules)
from tensorflow.keras import layers
print(tf.keras.optimizers.Adam.__name__, layers.Dense.__name__)
"""


def test_keras_loads_only_when_it_is_used():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.split() == ["False", "Adam", "Dense"]
