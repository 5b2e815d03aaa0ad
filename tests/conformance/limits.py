"""The cases that a target refuses with a message, as patterns of their names."""

REFUSED = {
    "onnx": "Lgamma Digamma CumulativeLogsumexp inner_reverse MatrixInverse soft_suppression",
    "tflite": "Lgamma Digamma integer_product CumulativeLogsumexp MatrixInverse MatrixDeterminant",
    "ir": "Lgamma Digamma huge_.* CumulativeLogsumexp unsorted_mean MatrixDeterminant",
}
