"""Kinds of TensorFlow op, by what they mean for inference."""

from tfzoo_runtime import op_safety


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
SLICES = named("Slice StridedSlice")
SHAPE_READERS = named("Shape ShapeN Size Rank ZerosLike OnesLike VariableShape")
ADDS = named("Add AddV2")
DIVISIONS = named("RealDiv Div")
SELECTS = named("Select SelectV2")
COMPARISONS = named("Less LessEqual Greater GreaterEqual Equal NotEqual")
FUSED_BATCH_NORMS = named("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
UNIFORM_RANDOM = named("RandomUniform StatelessRandomUniform StatelessRandomUniformV2")
NORMAL_RANDOM = named(
    "RandomStandardNormal TruncatedNormal StatelessRandomNormal StatelessRandomNormalV2 "
    "StatelessTruncatedNormal StatelessTruncatedNormalV2"
)
RANDOM = op_safety.RANDOM | UNIFORM_RANDOM | NORMAL_RANDOM
CONVOLUTIONS = named(
    "Conv2D DepthwiseConv2dNative Conv2DBackpropInput Conv3D Conv3DBackpropInputV2"
)
MATRIX_PRODUCTS = named("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
LAYERS = (
    CONVOLUTIONS
    | MATRIX_PRODUCTS
    | named("Einsum SparseTensorDenseMatMul LSTMBlockCell GRUBlockCell BlockLSTM BlockLSTMV2")
)
RESIZES = named("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea")
COMBINED_SUPPRESSION = "CombinedNonMaxSuppression"
SUPPRESSIONS = named(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    f"NonMaxSuppressionV5 {COMBINED_SUPPRESSION}"
)
RESTORES = named("Restore RestoreSlice RestoreV2")
FILLS_FROM_FILE = named("InitializeTableFromTextFile InitializeTableFromTextFileV2")
PYTHON_CALLS = named("PyFunc PyFuncStateless EagerPyFunc")

touches_outside_world = op_safety.touches_outside_world
