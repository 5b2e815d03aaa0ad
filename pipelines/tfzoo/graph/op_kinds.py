"""Kinds of TensorFlow op, by what they mean for inference."""

import re
from functools import cache

from tfzoo.sources.checkpoint.protos import tensorflow_text


def named(names: str) -> frozenset[str]:
    return frozenset(names.split())


PLACEHOLDERS = named("Placeholder PlaceholderV2 PlaceholderWithDefault")
READERS = named(
    "QueueDequeue QueueDequeueV2 QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo "
    "QueueDequeueUpToV2 IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard "
    "FunctionBufferingResourceGetNext ExperimentalFunctionBufferingResourceGetNext Unstage "
    "InfeedDequeue InfeedDequeueTuple"
)
SOURCES = PLACEHOLDERS | READERS
VARIABLES = named("Variable VariableV2 VarHandleOp AutoReloadVariable")
ASSIGNMENTS = named(
    "Assign AssignAdd AssignSub AssignVariableOp AssignAddVariableOp AssignSubVariableOp"
)
SWITCHES = named("Switch RefSwitch")
MERGES = named("Merge RefMerge")
ENTERS = named("Enter RefEnter")
EXITS = named("Exit RefExit")
BACK_EDGES = named("NextIteration RefNextIteration")
CONTROL_FLOW = SWITCHES | MERGES | ENTERS | EXITS | BACK_EDGES | {"LoopCond"}
IDENTITIES = named("Identity RefIdentity StopGradient PreventGradient Snapshot ReadVariableOp")
# Their result, where they run at all, is their first input.
CARRIERS = IDENTITIES | SWITCHES | ENTERS
RESHAPES = named("Reshape Squeeze ExpandDims")
SHAPE_READERS = named("Shape ShapeN Size Rank ZerosLike OnesLike VariableShape")
ADDS = named("Add AddV2")
DIVISIONS = named("RealDiv Div")
SELECTS = named("Select SelectV2")
FUSED_BATCH_NORMS = named("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
NORMAL_RANDOM = named("RandomStandardNormal TruncatedNormal")
RANDOM = NORMAL_RANDOM | named(
    "RandomUniform RandomUniformInt RandomShuffle RandomGamma RandomPoisson RandomPoissonV2 "
    "Multinomial ParameterizedTruncatedNormal RandomCrop SampleDistortedBoundingBox "
    "SampleDistortedBoundingBoxV2"
)
CONVOLUTIONS = named(
    "Conv2D DepthwiseConv2dNative Conv2DBackpropInput Conv3D Conv3DBackpropInputV2"
)
MATRIX_PRODUCTS = named("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
PYTHON_CALLS = named("PyFunc PyFuncStateless EagerPyFunc")

_OUTSIDE_WORLD = re.compile(
    r"File|Dataset|Iterator|Reader|Rpc|Summary.*Writer|^Write|^Save|^Restore|^Debug|^Print|PyFunc|"
    r"^(ImmutableConst|LoadAndRemapMatrix|GenerateVocabRemapping|MergeV2Checkpoints|Abort|"
    r"RecordInput|FixedUnigramCandidateSampler|RemoteCall|ImportEvent)$|^_?(Host)?(Send|Recv)|"
    r"^Collective|^Nccl|^Xla|TPU"
)


def touches_outside_world(op: str) -> bool:
    """Whether the op can use files or the network, or call Python."""
    return bool(_OUTSIDE_WORLD.search(op))


@cache
def registered() -> frozenset[str]:
    """The ops of the installed TensorFlow, from its list of raw ops."""
    listed = tensorflow_text("tensorflow/_api/v2/raw_ops/__init__.py")
    return frozenset(re.findall(r" import ([A-Z]\w*)", listed))


USUAL_DTYPE_ATTRIBUTES = (
    "dtype", "DstT", "out_type", "output_type", "output_types", "component_types", "dtypes",
    "Tout", "output_dtype", "Tparams", "T", "type", "Tidx",
)  # fmt: skip
# With their defaults: old writers did not have these, and SavedModel exporters strip them.
OPTIONAL_DTYPE_ATTRIBUTES = {
    **{(op, 0): ("output_type", "int64") for op in ("ArgMax", "ArgMin")},
    **{(op, 0): ("out_type", "int32") for op in ("Shape", "Size", "VariableShape")},
    **{("ShapeN", port): ("out_type", "int32") for port in range(16)},
    **{(op, 1): ("out_idx", "int32") for op in ("Unique", "UniqueWithCounts", "ListDiff")},
    ("UniqueWithCounts", 2): ("out_idx", "int32"),
    ("MaxPoolWithArgmax", 1): ("Targmax", "int64"),
    ("Multinomial", 0): ("output_dtype", "int64"),
    ("Range", 0): ("Tidx", "int32"),
    ("DecodePng", 0): ("dtype", "uint8"),
}
# By port; an empty name leaves that port to the attributes.
FIXED_DTYPES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        named(
            "Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot "
            "All Any IsNan IsInf IsFinite InTopK InTopKV2 LoopCond"
        ),
        ("bool",),
    ),
    **dict.fromkeys(
        named(
            "ResizeBilinear ResizeBicubic ResizeArea CropAndResize AudioSpectrogram Mfcc",
        ),
        ("float32",),
    ),
    **dict.fromkeys(
        named(
            "Rank NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 TensorArraySizeV3 "
            "Bucketize"
        ),
        ("int32",),
    ),
    **dict.fromkeys(named("Where StringToHashBucketFast LookupTableSizeV2"), ("int64",)),
    **dict.fromkeys(named("AsString StringJoin ReduceJoin EncodePng EncodeJpeg"), ("string",)),
    **dict.fromkeys(named("DecodeJpeg DecodeGif DecodeBmp"), ("uint8",)),
    **dict.fromkeys(named("TopK TopKV2 Merge"), ("", "int32")),
    "NonMaxSuppressionV4": ("int32", "int32"),
    "NonMaxSuppressionV5": ("int32", "", "int32"),
    "CombinedNonMaxSuppression": ("float32", "float32", "float32", "int32"),
    "CTCGreedyDecoder": ("int64", "int64", "int64", "float32"),
    "CTCBeamSearchDecoder": ("int64", "int64", "int64", "float32"),
}
