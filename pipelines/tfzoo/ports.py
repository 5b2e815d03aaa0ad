"""A model's inputs and outputs, as the runtime defines them."""

from tfzoo_runtime.ports import Input, Port, as_input, split_name, with_port

__all__ = ["Input", "Port", "as_input", "split_name", "with_port"]
