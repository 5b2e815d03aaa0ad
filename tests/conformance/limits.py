"""The cases that a target refuses with a message, as patterns of their names."""

REFUSED = {
    "onnx": "Lgamma Digamma Bitwise.* CumulativeLogsumexp inner_reverse BroadcastArgs "
    "MatrixInverse soft_suppression least_of_no_integers",
    "tflite": "Lgamma Digamma LeftShift BitwiseAnd BitwiseOr integer_product CumulativeLogsumexp "
    "UniqueWithCounts .*Bincount scatter_max scatter_min partition_and_stitch "
    "MatrixInverse MatrixDeterminant",
    "ir": "Lgamma Digamma huge_.* CumulativeLogsumexp segment_prod unsorted_prod unsorted_mean "
    "DenseBincount scatter_max scatter_min MatrixDeterminant",
}
