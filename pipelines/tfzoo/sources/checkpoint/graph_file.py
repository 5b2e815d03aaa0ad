"""Reads a `.meta`, a `.pb`, a `.pbtxt` or a SavedModel as one MetaGraphDef."""

from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tfzoo.sources import limits
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.files import damaged, is_meta, require_content
from tfzoo_runtime.errors import TfzooError


def read_meta_graph(path: Path) -> Any:
    require_content(path)
    if path.stem == "saved_model":
        meta = _serving_graph(path)
    elif is_meta(path):
        meta = _parse(path, protos.MetaGraphDef())
    else:
        meta = protos.MetaGraphDef()
        _parse(path, meta.graph_def)
    if not meta.graph_def.node:
        raise damaged(path, "it holds no graph")
    if len(meta.graph_def.node) > limits.GRAPH_NODES:
        raise TfzooError(
            f"{path} has more than {limits.GRAPH_NODES:,} nodes, which is the limit. "
            "Export only the part that inference needs."
        )
    return meta


def _serving_graph(path: Path) -> Any:
    graphs = _parse(path, protos.SavedModel()).meta_graphs
    if not graphs:
        raise damaged(path, "it holds no graph")
    return next((g for g in graphs if "serve" in g.meta_info_def.tags), graphs[0])


def _parse(path: Path, message: Any) -> Any:
    data = path.read_bytes()
    try:
        # `as_text=True` writes text under any name, and no binary graph is free of control bytes.
        if min(data[:256].translate(None, b"\t\r\n"), default=32) >= 32:
            text_format.Parse(data.decode("utf-8-sig"), message, allow_unknown_field=True)
        else:
            message.ParseFromString(data)
    except (DecodeError, text_format.ParseError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(path, "it is truncated or corrupt, or is no TensorFlow graph") from error
    return message
