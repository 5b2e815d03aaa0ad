"""Adds to a TFLite file through a new root table. Packing it anew would misalign the weights."""

from collections.abc import Mapping, Sequence

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

BUFFERS, METADATA, SIGNATURES = 4, 6, 7  # among the root's fields
_ALIGNMENT = 16  # of the weights within a file
_SPARE_BYTES = 2**16  # a first guess, which spares the builder a copy of the file


class NewRoot:
    """Its builder already holds the old file, so that new tables can point into that."""

    def __init__(self, content: bytes | bytearray) -> None:
        old = schema.Model.GetRootAs(content)
        self._version, self._root = old.Version(), old._tab
        self.builder = flatbuffers.Builder(len(content) + _SPARE_BYTES)
        self.builder.Prep(_ALIGNMENT, len(content))
        self._start = self.builder.Offset() + len(content)  # a builder counts from the end
        self.builder.CreateByteVector(content)

    def old_tables(self, slot: int) -> list[int]:
        """Returns the tables that one of the old root's fields lists."""
        root, field = self._root, self._field(slot)
        places = (root.Vector(field) + 4 * n for n in range(field and root.VectorLen(field)))
        return [self._start - root.Indirect(place) for place in places]

    def finish(self, tables: Mapping[int, Sequence[int]]) -> bytes:
        """Returns the file, in which these fields list these tables."""
        builder, root = self.builder, self._root
        fields = {
            slot: self._start - root.Indirect(root.Pos + field)
            for slot in range(1, SIGNATURES + 1)
            if (field := self._field(slot))
        } | {slot: vector_of(builder, offsets) for slot, offsets in tables.items()}
        schema.ModelStart(builder)
        schema.ModelAddVersion(builder, self._version)
        for slot, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        builder.Finish(schema.ModelEnd(builder), file_identifier=b"TFL3")
        return bytes(memoryview(builder.Bytes)[builder.Head() :])

    def _field(self, slot: int) -> int:
        return int(self._root.Offset(4 + 2 * slot))


def vector_of(builder: flatbuffers.Builder, offsets: Sequence[int]) -> int:
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return int(builder.EndVector())
