"""Runs under an old TensorFlow: `run_frozen_graph.py JOBS.json` saves each graph's outputs."""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

for job in json.loads(Path(sys.argv[1]).read_text()):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(Path(job["graph"]).read_bytes()), name="")
        values = session.run(job["outputs"], dict(np.load(job["feeds"])))
    np.savez(job["result"], *values)
