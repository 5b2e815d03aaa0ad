"""Saves small models with an old release of Keras, together with what that release predicts.

    python old_keras.py keras stored/keras-2.0.8.zip

Run it in an environment that has the release. The first argument is the module: `keras`, or
`tensorflow.keras`. It has to stay fit for Python 3.7.
"""
# ruff: noqa: B905, PTH118, PTH123

import importlib
import os
import shutil
import sys
import tempfile

import numpy as np
import tensorflow as tf

keras = importlib.import_module(sys.argv[1])
layers, Model, Sequential = keras.layers, keras.models.Model, keras.models.Sequential
RELEASE = tuple(int(number) for number in keras.__version__.split(".")[:2])
RNG = np.random.RandomState(0)


def numbers(*shape):
    return RNG.uniform(-1, 1, shape).astype("float32")


def words():
    """Zero is padding, which a mask hides."""
    return np.array([[3, 1, 4, 0, 0], [2, 6, 5, 3, 1]], "float32")


def convolutional():
    upsampling = {"interpolation": "bilinear"} if RELEASE >= (2, 2) else {}
    stack = [
        layers.Conv2D(4, 3, padding="same", input_shape=(8, 8, 3), name="block/conv"),
        layers.BatchNormalization(),
        layers.LeakyReLU(0.2),
        layers.MaxPooling2D(),
        layers.SeparableConv2D(4, 3, padding="same", activation="hard_sigmoid"),
        layers.UpSampling2D(**upsampling),
        layers.ZeroPadding2D(((0, 1), (1, 0))),
        layers.Conv2DTranspose(2, 3, strides=2),
        layers.PReLU(shared_axes=[1, 2]),
        layers.UpSampling2D(),
        layers.AveragePooling2D(8),
        layers.Dropout(0.5),
        layers.Flatten(),
        layers.Dense(3, activation="softmax"),
    ]
    return Sequential(stack), [numbers(2, 8, 8, 3)]


def recurrent():
    stack = [
        layers.Embedding(7, 4, mask_zero=True, input_length=5),
        layers.Bidirectional(layers.LSTM(3, return_sequences=True, dropout=0.3)),
        layers.TimeDistributed(layers.Dense(4, activation="tanh")),
        layers.GRU(3, return_sequences=True),
        layers.SimpleRNN(2),
    ]
    return Sequential(stack), [words()]


def encoder_decoder():
    source, target = layers.Input((5, 3)), layers.Input((4, 2))
    _, *state = layers.LSTM(3, return_state=True)(layers.Conv1D(3, 2, padding="causal")(source))
    decoded = layers.LSTM(3, return_sequences=True)(target, initial_state=state)
    return Model([source, target], layers.Dense(2)(decoded)), [numbers(2, 5, 3), numbers(2, 4, 2)]


def masked():
    """Releases differ in what a masked step gives, and in how masks are joined and handed on."""
    source, target = layers.Input((5,)), layers.Input((5,))
    left, right = (layers.Embedding(7, 3, mask_zero=True)(each) for each in (source, target))
    state = layers.GRU(3)(left)
    outputs = [
        layers.LSTM(3, return_sequences=True)(right, initial_state=[state, state]),
        layers.Bidirectional(layers.GRU(2, return_sequences=True))(left),
    ]
    for merge in (layers.concatenate, layers.add, layers.multiply, layers.maximum):
        merged = merge([left, right])
        outputs += [merged, layers.SimpleRNN(2)(merged)]
    return Model([source, target], outputs), [words(), words()[:, ::-1]]


def always_training():
    given = layers.Input((4, 4, 2))
    hidden = layers.BatchNormalization()(layers.Conv2D(3, 2)(given), training=True)
    return Model(given, layers.BatchNormalization()(hidden)), [numbers(2, 4, 4, 2)]


def nested():
    """One tower is called twice, and has a frozen layer between layers of the same shape."""
    inner = layers.Input((4,))
    hidden = layers.BatchNormalization()(layers.Dense(4)(inner))
    hidden = layers.BatchNormalization()(layers.Dense(4, trainable=False)(hidden))
    tower = Model(inner, layers.Dense(4)(hidden))
    head = Sequential([layers.Dense(4, input_shape=(8,)), layers.ELU(), layers.Dense(4)])
    left, right = layers.Input((4,)), layers.Input((4,))
    pair = [tower(left), tower(right)]
    outputs = [head(layers.concatenate(pair)), layers.multiply(pair)]
    return Model([left, right], outputs), [numbers(2, 4), numbers(2, 4)]


def tensorflow_ops():
    given = layers.Input((5, 4))
    hidden = tf.nn.relu(layers.Dense(4)(given * 2.0 - 1.0))
    joined = tf.concat([hidden[:, 1:, :2], given[:, :-1, ::2]], axis=-1)
    return Model(given, tf.reduce_mean(joined, axis=1)), [numbers(2, 5, 4)]


def attention():
    given = layers.Input((5, 4))
    normal = layers.Normalization()
    normal.adapt(numbers(9, 5, 4) * 3 + 1)
    hidden = normal(layers.Rescaling(0.5, 0.1)(given))
    attended = layers.MultiHeadAttention(2, 2)(hidden, layers.Dense(4, "gelu")(hidden))
    hidden = layers.LayerNormalization()(hidden + attended)
    return Model(given, layers.GlobalAveragePooling1D()(hidden)), [numbers(2, 5, 4)]


def rare_layers():
    given = layers.Input((8, 6, 2))
    cropped = layers.SpatialDropout2D(0.5)(layers.RandomCrop(4, 4)(given))
    rows = layers.ThresholdedReLU(0.1)(layers.Reshape((4, 8))(cropped))
    rows, *state = layers.Bidirectional(layers.LSTM(2, return_sequences=True, return_state=True))(
        rows
    )
    rows = layers.Bidirectional(layers.LSTM(2, return_sequences=True))(rows, initial_state=state)
    cells = [layers.LSTMCell(3), layers.GRUCell(3), layers.GRUCell(3)]
    return Model(given, layers.RNN(cells)(rows)), [numbers(2, 8, 6, 2)]


def save(build, folder):
    keras.backend.clear_session()
    model, inputs = build()
    for weight in model.weights:
        randomise(weight)
    outputs = model.predict(inputs if len(inputs) > 1 else inputs[0])
    outputs = outputs if isinstance(outputs, list) else [outputs]
    stem = os.path.join(folder, build.__name__)
    np.savez(stem + ".inputs.npz", **dict(zip(model.input_names, inputs)))
    np.savez(stem + ".outputs.npz", **dict(zip(model.output_names, outputs)))
    model.save(stem + ".h5")
    model.save_weights(stem + ".weights.hdf5")
    with open(stem + ".json", "w") as file:
        file.write(model.to_json())
    if RELEASE >= (2, 13):
        model.save(stem + ".keras")
    if RELEASE >= (2, 13) and build in (convolutional, recurrent, nested):
        model.save(stem + ".saved")
        # A training loop's checkpoint, with other weights than the SavedModel's.
        for weight in model.weights:
            randomise(weight)
        tf.train.Checkpoint(step=tf.Variable(1), net=model).write(stem + ".later/ckpt")
        later = tf.nest.flatten(model.predict(inputs if len(inputs) > 1 else inputs[0]))
        np.savez(stem + ".later.npz", **dict(zip(model.output_names, later)))


def randomise(weight):
    shape = keras.backend.int_shape(weight)
    if not weight.name.startswith(("mean", "variance", "count")):  # these come from `adapt`
        value = numbers(*shape)
        keras.backend.set_value(weight, value + 1.5 if "variance" in weight.name else value)


def main():
    builds = [convolutional, recurrent, encoder_decoder, masked, always_training, nested]
    builds += [tensorflow_ops] if RELEASE >= (2, 4) or keras.__version__.endswith("-tf") else []
    builds += [attention, rare_layers] if RELEASE >= (2, 6) else []
    with tempfile.TemporaryDirectory() as folder:
        for build in builds:
            save(build, folder)
        shutil.make_archive(sys.argv[2][: -len(".zip")], "zip", folder)


main()
