"""Writes the IR, which the engine runs as a chain of one part."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.lowering import decoding, eight_bit, fake_quant, input_shapes, speedups
from tfzoo.lowering.draft import lower
from tfzoo.lowering.openvino import crop_edges, host_steps, recurrent, source
from tfzoo.lowering.openvino.options import OpenVinoOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.base import Artifact
from tfzoo.targets.openvino_files import save, with_host_steps

FILE = "model.xml"
PASSES = (
    decoding.cut(),
    eight_bit.to_floats,
    fake_quant.simplify_for_int8,
    host_steps.cut_strings,
    host_steps.cut_searches,
    input_shapes.fix_sizes,
    recurrent.fuse,
    speedups.apply("openvino"),
    crop_edges.round_as_tensorflow,
    source.rebuild_detector(for_device=False),
    recurrent.write_loops,
    source.convert,
    source.note_dynamic_layers,
    host_steps.squeeze_open_axes,
)


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    if OpenVinoOptions.of(config.target).uses_model_optimizer:
        from tfzoo.targets import model_optimizer

        return model_optimizer.write(frozen, config, folder)
    lowering = lower(PASSES, frozen, config)
    lowered = lowering.draft
    save(lowered.model, folder / FILE)
    inputs, outputs = [port.tensor for port in frozen.inputs], lowered.outputs
    recipe = {
        "inputs": {name: name for name in inputs},
        "outputs": {name: name for name in outputs},
        "parts": [{"model": FILE, "place": "device", "inputs": inputs, "outputs": outputs}],
    }
    recipe = with_host_steps(recipe, lowered.host_steps, frozen.output_names, folder)
    return Artifact.of(lowering, recipe)
