"""Small models of the installed Keras, with random weights."""

import numpy as np

from tfzoo.sources.tensorflow2.keras.catalogue import keras

layers = keras.layers


def convolutional():
    given = keras.Input((8, 8, 3), name="x")
    hidden = layers.RandomFlip()(layers.Rescaling(2, -1)(given))
    hidden = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(4, 3, 2, "same")(hidden)))
    inner = keras.Sequential([layers.DepthwiseConv2D(3, padding="same"), layers.Dropout(0.5)])
    hidden = layers.UpSampling2D()(hidden + inner(hidden))
    hidden = layers.GlobalAveragePooling2D()(keras.ops.tanh(hidden[:, 1:] * 0.5))
    return keras.Model(given, layers.Dense(3, "softmax", name="y")(hidden))


def _sequence(*stack):
    return keras.Sequential([keras.Input((6, 3), name="x"), *stack, layers.Dense(2, name="y")])


def lstm():
    return _sequence(layers.LSTM(8, return_sequences=True, dropout=0.2), layers.LSTM(4))


def gru():
    return _sequence(layers.Bidirectional(layers.GRU(4, return_sequences=True)), layers.GRU(4))


def attention():
    given = keras.Input((6, 4), name="x")
    hidden = layers.LayerNormalization()(given + layers.MultiHeadAttention(2, 2)(given, given))
    return keras.Model(given, layers.TimeDistributed(layers.Dense(2, "gelu"), name="y")(hidden))


def randomised(model, seed=0):
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        weight.assign(rng.uniform(-0.7, 0.7, weight.shape) + ("variance" in weight.name))
    return model


def example(model, batch=2):
    """Inputs, and what Keras predicts for them."""
    x = np.random.default_rng(1).random((batch, *model.inputs[0].shape[1:]), np.float32)
    return {"x": x}, {"y": np.asarray(model(x, training=False))}
