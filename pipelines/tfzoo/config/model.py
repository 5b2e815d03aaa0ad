"""The `model` group, which holds all that restore, fix and freeze read."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tfzoo.config.data import DataConfig, ImageConfig
from tfzoo.config.detector import DetectorConfig
from tfzoo.config.fields import at_least
from tfzoo.config.source import SourceConfig


@dataclass
class ScopeRule:
    """A rule maps a variable's name in the graph to its name in the checkpoint, by `re.sub`."""

    graph: str
    """A regular expression that is matched against a variable's name in the graph."""
    checkpoint: str
    """Its replacement, as for `re.sub`."""
    optional: bool = False
    """Apply the rule only where the checkpoint has the name that it makes."""


@dataclass
class InputConfig:
    """An input is a tensor that the caller feeds; `range` and `fill` shape synthetic values."""

    tensor: str
    """Any tensor, also one inside the graph or a port of a queue or iterator."""
    shape: list[int] | None = None
    """Its shape, by default the graph's. `-1` frees the batch, and on another axis keeps what the
    graph has."""
    device_shape: list[int] | None = None
    """Its shape on a target that needs static shapes, if that differs from `shape`."""
    range: list[float] | None = None
    """The lowest and the highest value that it gets. Verification tries none outside them, and
    `load` warns of any."""
    fill: Any = None
    """One synthetic value throughout, as for a length."""
    optional: bool = False
    """Leave it out where the graph lacks it or does not read it."""


@dataclass
class ConstantConfig:
    """A constant pins a tensor to one value."""

    tensor: str
    """Any tensor."""
    value: Any
    """The value that it is pinned to. `null` builds in a placeholder's default."""
    optional: bool = False
    """Leave it out where the graph lacks it."""


@dataclass
class ModelConfig:
    family: str | None = None
    """The family that the file belongs to."""
    description: str = ""
    """One line about the model, for `tfzoo list` and a rebuild's report."""
    sample: str | None = None
    """A folder under `zoo/`, which is converted when there is no other source."""
    signs: list[str] = field(default_factory=list)
    """Patterns that each match a node or variable of the family, by which `tfzoo inspect`
    recognises it."""
    targets: dict[str, Any] = field(default_factory=dict)
    """The model's [own targets](convert.md#model-files), each with any settings for
    it. A rebuild builds these, and the first is the default."""
    source: SourceConfig = field(default_factory=SourceConfig)
    graph: str | None = None
    """A `.meta`, `.pb` or `.pbtxt` file, a SavedModel, or a Keras model or its `.json`, to use in
    place of the checkpoint's graph. It is also looked for beside the checkpoint. A frozen graph
    takes the checkpoint's weights, by name."""
    code: str | None = None
    """`FILE.py:function`, which takes no argument and returns the Keras model that the checkpoint's
    weights go into. It runs in a process of its own. Only this key runs code."""
    signature: str | None = None
    """Picks one of a [TensorFlow 2 SavedModel's](convert.md#tensorflow-2-and-keras) signatures. By
    default it is `serving_default`, or the only one."""
    bilinear_upsampling: list[str] | None = None
    """The `UpSampling2D` layers that are bilinear, for a Keras file of TensorFlow 1.13 or 1.14,
    which does not record that. An empty list says that all repeat the nearest pixel."""
    lambda_tensorflow: Literal[1, 2] | None = None
    """The TensorFlow whose functions a Keras file's `Lambda` layers mean. By default the file's
    release of Keras tells, or it is a [doubt](checking.md#doubts) where that matters."""
    trust_installed_keras: bool = False
    """Accept how the installed Keras computes the few layers that changed since the release that
    saved the file. Otherwise they are a [doubt](checking.md#doubts)."""
    scope_map: list[ScopeRule] = field(default_factory=list)
    """Rules that turn a variable's name in the graph into its name in the checkpoint. Each rule
    takes the result of the one before."""
    inputs: list[InputConfig] = field(default_factory=list)
    """The result's inputs. By default tfzoo [finds them](convert.md)."""
    batch_size: int | None = at_least(1, default=None)
    """Replaces a batch size that is built into the graph, in each input that has no `shape` here.
    `target=oak` sets it to 1."""
    outputs: list[str] = field(default_factory=list)
    """The result's outputs. By default tfzoo finds them."""
    network: str | None = None
    """Picks one of several networks in a graph, by the name that `tfzoo inspect` gives it."""
    constants: list[ConstantConfig] = field(default_factory=list)
    """Tensors to pin to one value."""
    batch_norm: Literal["auto", "moving", "batch"] = "auto"
    """Whether batch norms use their moving statistics or those of the batch; see
    [training habits](inputs.md)."""
    keep_batch_statistics: list[str] | None = None
    """With `batch_norm: auto`, the scopes or ops of statistics that are still taken from the batch,
    though a variable tracks them; `*` stands for any text. The others are confirmed as found."""
    keep_random: list[str] | None = None
    """Scopes or ops whose dropout or noise stays at inference; `*` stands for any text. An empty
    list confirms that none does. See [training habits](inputs.md)."""
    sampling: Literal["random", "mean", "input"] = "random"
    """What becomes of the normal draws of a model that [samples](inputs.md), such
    as a VAE: they stay, become zeros, or become inputs."""
    drop_scaling: Literal["auto", "mean", "none", "none_for_blocks"] = "auto"
    """Where training drops values or blocks and does not rescale the rest, `mean` multiplies by the
    share that was kept, and `none` does not. `auto` is `mean`, with a [doubt](checking.md#doubts).
    `none_for_blocks` is `none` for blocks, and `auto` for values."""
    state: Literal["carried", "frozen"] = "carried"
    """Whether a stateful model's state becomes an input and an output, which `tfzoo.load` carries
    from call to call, or every call starts from the saved value."""
    weights: Literal["auto", "raw", "ema", "master"] = "auto"
    """`ema` takes the weights' moving averages, and `master` the float32 copies of mixed-precision
    training. `auto` follows a training detector's `pipeline.config`, and is otherwise `raw`, with a
    [doubt](checking.md#doubts) where there are averages."""
    # A task stands for `compare`, `processing` and its own section, unless those are given too.
    task: str | None = None
    compare: str = "elements"  # names the comparison of a task
    processing: str | None = None
    """The task that synthesises inputs and serves [`tfzoo predict`](running.md), if it is not
    `model.task`."""
    processing_options: dict[str, Any] = field(default_factory=dict)
    """That task's [options](running.md#options)."""
    detector: DetectorConfig | None = None
    data: DataConfig | str | None = None
    image: ImageConfig | None = None
