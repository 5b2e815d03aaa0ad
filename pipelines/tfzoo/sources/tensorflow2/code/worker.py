"""The process that runs the user's code. In it, `keras` is the release that was ordered."""

import importlib.abc
import importlib.util
import os
import pickle
import sys
import traceback
from importlib import import_module
from typing import Any

from tfzoo.sources.code_files import import_roots
from tfzoo.sources.tensorflow2.code.order import Built, Order
from tfzoo_runtime.errors import TfzooError, did_you_mean


class _Keras2(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers imports of `keras` with `tf_keras`, also at the paths that have become private."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        is_keras = name.partition(".")[0] == "keras"
        return importlib.util.spec_from_loader(name, self) if is_keras else None

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        try:
            sys.modules[name] = import_module(f"tf_{name}")
        except ModuleNotFoundError:
            sys.modules[name] = import_module(name.replace("keras", "tf_keras.src", 1))


def _function(order: Order) -> Any:
    roots = import_roots(order.file)
    sys.path[:0] = map(str, roots)
    sys.argv = [str(order.file)]
    name = ".".join(order.file.relative_to(roots[-1]).with_suffix("").parts)
    name = f"users_{name}" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(name, order.file)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the text, since cached bytecode can be stale for a file that changed within a second.
    exec(compile(order.file.read_bytes(), order.file, "exec"), vars(module))
    if not callable(found := getattr(module, order.function, None)):
        hint = did_you_mean(order.function, list(vars(module)))
        raise TfzooError(f"{order.file.name} has no function {order.function}.{hint}")
    return found


def _reason(error: BaseException, order: Order) -> str:
    """Returns the error on one line, with the last line of the user's that led to it."""
    words = " ".join(str(error).replace("\x1b[1m", "").replace("\x1b[0m", "").split())
    if isinstance(error, TfzooError):
        return words
    own = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if each.filename == str(order.file)
    ]
    place = f"{order.file.name}, line {own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {words}"


def _work() -> None:
    order, answer = pickle.load(sys.stdin.buffer)
    if order.major == 2:
        sys.meta_path.insert(0, _Keras2())
    result: Built | str
    try:
        from tfzoo.sources.tensorflow2.code.building import build

        result = build(_function(order)(), order)
    except BaseException as error:  # the code may raise anything, or call `sys.exit`
        result = _reason(error, order)
    answer.write_bytes(pickle.dumps(result))
    os._exit(0)  # TensorFlow takes most of a second to shut down


if __name__ == "__main__":
    _work()
