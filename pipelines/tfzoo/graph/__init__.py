"""An editable view of a GraphDef."""

from tfzoo.graph.attributes import shape_attr
from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node, Tensor
from tfzoo.sources.checkpoint.tensors import DType

__all__ = ["DType", "Graph", "Node", "Tensor", "shape_attr"]
