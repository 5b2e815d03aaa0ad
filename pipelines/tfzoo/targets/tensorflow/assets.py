"""The files that go with a trainable SavedModel. As its assets, saving it again copies them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from google.protobuf import any_pb2

from tfzoo.sources.checkpoint.files import GRAPH_ASSET
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.tf import tf

_LABEL_MAP = "label_map.pbtxt"


def declare(tf_graph: Any, labels: dict[str, str]) -> None:
    """Lists the assets in the graph, which has to happen before it is saved."""
    from tensorflow.core.protobuf.meta_graph_pb2 import AssetFileDef

    for name in [GRAPH_ASSET, *([_LABEL_MAP] if labels else [])]:
        asset, path = any_pb2.Any(), tf.constant(name, name="asset")
        asset.Pack(AssetFileDef(filename=name, tensor_info={"name": path.name}))
        tf_graph.add_to_collection("saved_model_assets", asset)


def write(folder: Path, labels: dict[str, str]) -> None:
    """Adds them to a SavedModel's folder. Saved again without `signatures`, it loses its graph."""
    assets = folder / "assets"
    assets.mkdir()
    meta = read_meta_graph(folder / "saved_model.pb")
    (assets / GRAPH_ASSET).write_bytes(meta.SerializeToString(deterministic=True))
    if labels:
        (assets / _LABEL_MAP).write_text("".join(_items(labels)), encoding="utf-8")


def _items(labels: dict[str, str]) -> Iterable[str]:
    for number, name in labels.items():
        yield f"item {{\n  id: {number}\n  name: {json.dumps(name, ensure_ascii=False)}\n}}\n"
