"""The folders of TensorFlow.js: a model.json, and the weights in shards beside it."""
