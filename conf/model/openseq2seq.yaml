# Jasper, Wave2Letter+ and DeepSpeech2, from a training graph (its first tower) or an interactive one.
# For a model without a CTC decoder, the inputs and outputs are read off the graph instead.
family: openseq2seq
description: OpenSeq2Seq's models, such as Jasper, Wave2Letter+ and DeepSpeech2
sample: openseq2seq/sample
signs: ["ForwardPass/"]

window: 1024  # frames of 10 ms that a Myriad X blob takes at once; a multiple of 16

inputs:
  # Features, as batch, frames, bands.
  - tensor: "IteratorGetNext:0|S2T/S2T/Placeholder:0|Placeholder:0"
    shape: [-1, -1, -1]
    device_shape: [1, "${model.window}", -1]
  # Frames of each utterance. Not every model reads them.
  - {tensor: "IteratorGetNext:1", shape: [-1, 1], device_shape: [1, 1], optional: true}
  - {tensor: "S2T/S2T/Placeholder_1:0|Placeholder_1:0", shape: [-1], device_shape: [1], optional: true}

outputs:
  - "ForwardPass/fully_connected_ctc_decoder/logits|ForwardPass/jca_decoder/fully_connected_ctc_decoder/logits"

# An interactive graph is built under a scope that the trainer's checkpoint does not have.
scope_map:
  - {graph: "^(S2T|T2S)/", checkpoint: "", optional: true}

# A block that drop_block_prob skips in training runs unscaled at inference.
drop_scaling: none_for_blocks

task: speech
processing_options:  # docs/speech.md lists them all
  config: null  # the trainer's config file; by default the one beside the checkpoint
  features: auto  # auto | mel | filterbank | spectrogram | mfcc
  alphabet: null  # by default the config's vocabulary, or else English
