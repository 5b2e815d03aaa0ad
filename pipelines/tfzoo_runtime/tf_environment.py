"""The settings that TensorFlow's library reads as it loads."""

import os


def make_quiet() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN announces itself before logging is set up, and varies the order of sums.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
