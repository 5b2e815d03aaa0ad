"""The cases that a target does not get right, as patterns of their names."""

# The conversion or the call stops with a message.
REFUSED = {
    "onnx": "Lgamma Digamma Bitwise.* CumulativeLogsumexp inner_reverse BroadcastArgs "
    "MatrixInverse soft_suppression",
    "tflite": "Lgamma Digamma LeftShift BitwiseAnd BitwiseOr integer_product CumulativeLogsumexp "
    "UniqueWithCounts .*Bincount scatter_max scatter_min partition_and_stitch MaxPoolWithArgmax "
    "argmax_with_batch MatrixInverse MatrixDeterminant",
    "ir": "Lgamma Digamma huge_.* CumulativeLogsumexp segment_prod unsorted_prod unsorted_mean "
    "DenseBincount scatter_max scatter_min MatrixDeterminant",
}
# LiteRT takes boxes of the same score in another order, which is as good a suppression.
DIFFERENT = {"onnx": "", "tflite": "tied_scores", "ir": ""}
