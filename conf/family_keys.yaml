# Keys under `model` that no code reads. A family's file picks its tensors and sizes by them, with
# an interpolation such as ${model.window}. The type is str, int, float, bool or dict.
direction: {type: str, meaning: "For UGATIT, `a2b` or `b2a`."}
directions: {type: dict, meaning: "For UGATIT, each direction's tensors, which its file picks from."}
window: {type: int, meaning: "For OpenSeq2Seq, the frames that a blob takes at once."}
