"""Functions as authors put them in Lambda layers. Run by any Python 3, it stores their bytecode.

    python lambdas.py stored/lambdas.json

It has to stay fit for Python 3.5.
"""
# ruff: noqa: F821, PTH110, PTH123, UP031

import base64
import json
import marshal
import os
import sys


def with_closure(start, stop):
    return lambda x: x[:, start:stop] * stop


def statements(x):
    """A docstring is a constant too."""
    import tensorflow as tf
    from keras import backend as B

    left, right = x[..., :1], x[..., 1:]
    left, right = right, left
    left *= 2
    first, second, third = tf.unstack(x, axis=-1)
    return B.concatenate([left, right, B.expand_dims(first - second / third)], axis=-1)


READ = {
    "scaled": lambda x: x / 127.5 - 1.0,
    "powers": lambda x: -(x**2) % 3 + 1 // (x + 1) - 4000000000 * (x - x),
    "sliced": lambda x: x[:, 1:-1, ::2, None, 0][1:],
    "default": lambda x, by=3, shift=0.5: x * by + shift,
    "closure": with_closure(1, 3),
    "keywords": lambda x: K.mean(K.abs(x - 0.5), axis=[1, 2], keepdims=True),
    "listed": lambda x: x - np.array([0.1, 0.2, 0.3]) * math.sqrt(2),
    "compared": lambda x: tf.cast(~(x > 0.5) | (x <= 0.1), tf.float32),
    "shaped": lambda x: tf.reshape(x, (-1, int(x.shape[1]) * x.get_shape().as_list()[2], 3)),
    "resized": lambda x: tf.image.resize(x, (6, 7)),
    "statements": statements,
}
REFUSED = {
    "global": lambda x: x * SCALE,
    "file": lambda x: tf.io.read_file(x),
    "attribute": lambda x: x.__class__,
    "branch": lambda x: x if x.shape[1] else -x,
    "loop": lambda x: [each * 2 for each in x],
    "starred": lambda x: tf.add(*x),
    "equal": lambda x: x == 0,
}


def dumped(function):
    """Returns what Keras 2 stores."""
    data = marshal.dumps(function.__code__)
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [base64.b64encode(data).decode(), function.__defaults__, closure or None]


if __name__ == "__main__":
    stored = {}
    if os.path.exists(sys.argv[1]):
        with open(sys.argv[1]) as file:
            stored = json.load(file)
    with open(__file__) as file:
        own = {"__name__": "lambdas"}
        exec(compile(file.read(), "lambdas.py", "exec"), own)
    functions = dict(own["READ"], **own["REFUSED"])
    stored["%d.%d" % sys.version_info[:2]] = {n: dumped(f) for n, f in functions.items()}
    with open(sys.argv[1], "w") as file:
        json.dump(stored, file, indent=1, sort_keys=True)
