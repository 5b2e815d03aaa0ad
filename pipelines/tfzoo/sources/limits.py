"""Sizes past which a file is refused. Each is far above any real model."""

GRAPH_FILE_BYTES = 2**31 - 1  # protobuf's own limit
GRAPH_NODES = 2_000_000
INDEX_BLOCK_BYTES = 2**31 - 1
TENSOR_BYTES = 16 * 2**30
SYNTHETIC_INPUT_BYTES = 2 * 2**30
