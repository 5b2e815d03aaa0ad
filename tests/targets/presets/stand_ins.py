"""Stand-ins for the devices' libraries, which compute on the CPU."""

from pathlib import Path
from types import SimpleNamespace as Namespace

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfzoo_runtime.onnx import import_runtime

_TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(int64)": np.int32}


def tflite_runtime(opened):
    """Its delegate does nothing. `opened` gets each file with its delegates."""

    def interpreter(path, experimental_delegates=()):
        opened.append((path, list(experimental_delegates)))
        return Interpreter(path)

    module = Namespace(Interpreter=interpreter, load_delegate=lambda library: library)
    return {"tflite_runtime": Namespace(), "tflite_runtime.interpreter": module}


class _Memory:
    """A block of the GPU's memory, which `int` turns into its address."""

    def __init__(self, blocks, size):
        self.content, self._address = bytes(size), len(blocks)
        blocks.append(self)

    def __int__(self):
        return self._address


class _Engine:
    """An engine and its context, with ONNX Runtime behind them."""

    def __init__(self, content, blocks):
        self._session, self._blocks, self._given = (
            import_runtime().InferenceSession(content),
            blocks,
            {},
        )
        ports = [*self._session.get_inputs(), *self._session.get_outputs()]
        self._types = {port.name: _TYPES[port.type] for port in ports}
        self._names = list(self._types)

    def create_execution_context(self):
        return self

    def _shape(self, name):
        zeros = {each: np.zeros(shape, self._types[each]) for each, shape in self._given.items()}
        return self._given.get(name) or self._session.run([name], zeros)[0].shape

    def execute_v2(self, addresses):
        memory = {n: self._blocks[each] for n, each in zip(self._names, addresses, strict=True)}
        feeds = {
            name: np.frombuffer(memory[name].content, self._types[name]).reshape(shape)
            for name, shape in self._given.items()
        }
        outputs = [name for name in self._names if name not in feeds]
        for name, value in zip(outputs, self._session.run(outputs, feeds), strict=True):
            memory[name].content = value.astype(self._types[name]).tobytes()
        return True


class _EngineByPlace(_Engine):
    num_bindings = property(lambda self: len(self._names))

    def get_binding_name(self, place):
        return self._names[place]

    def get_binding_dtype(self, place):
        return self._types[self._names[place]]

    def get_binding_shape(self, place):
        return self._shape(self._names[place])

    def set_binding_shape(self, place, shape):
        self._given[self._names[place]] = shape


class _EngineByName(_Engine):
    num_io_tensors = property(lambda self: len(self._names))
    get_tensor_shape = _Engine._shape

    def get_tensor_name(self, place):
        return self._names[place]

    def get_tensor_dtype(self, name):
        return self._types[name]

    def set_input_shape(self, name, shape):
        self._given[name] = shape


def tensorrt(version, builds):
    """TensorRT 8.2 binds tensors by place, and 10 by name. `builds` gets each build's flags."""
    blocks, engine = [], _EngineByPlace if version.startswith("8.2") else _EngineByName

    def parser(network, logger):
        def parse_from_file(path):
            network.content = Path(path).read_bytes()
            inputs = import_runtime().InferenceSession(network.content).get_inputs()
            network.num_inputs, network.get_input = len(inputs), inputs.__getitem__
            return True

        return Namespace(parse_from_file=parse_from_file)

    def builder(logger):
        builds.append(flags := [])
        return Namespace(
            create_network=lambda mode: Namespace(),
            create_builder_config=lambda: Namespace(
                set_flag=flags.append, add_optimization_profile=id
            ),
            create_optimization_profile=lambda: Namespace(
                set_shape=lambda name, low, usual, high: None
            ),
            build_serialized_network=lambda network, config: network.content,
        )

    def to_host(array, block):
        array[...] = np.frombuffer(block.content, array.dtype).reshape(array.shape)

    trt = Namespace(
        __version__=version,
        Logger=type("Logger", (int,), {"WARNING": 2}),
        NetworkDefinitionCreationFlag=Namespace(EXPLICIT_BATCH=0),
        BuilderFlag=Namespace(INT8="int8", FP16="fp16"),
        Builder=builder,
        OnnxParser=parser,
        Runtime=lambda logger: Namespace(deserialize_cuda_engine=lambda plan: engine(plan, blocks)),
        nptype=lambda kind: kind,
    )
    driver = Namespace(
        mem_alloc=lambda size: _Memory(blocks, size),
        memcpy_htod=lambda block, array: setattr(block, "content", array.tobytes()),
        memcpy_dtoh=to_host,
    )
    cuda = {"pycuda": Namespace(driver=driver), "pycuda.driver": driver, "pycuda.autoinit": driver}
    return {"tensorrt": trt, **cuda}
