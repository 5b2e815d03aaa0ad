"""Runs inside the toolchain, on Python 3.8: compiles one IR into OpenVINO's model cache.

Arguments: the IR, the cache folder, and JSON with `options`, `u8_inputs` and `graph`, a file to
which the compiler writes its stages, or null.
"""

import json
import sys

STARTED = "tfzoo: started"
REFUSED = "tfzoo: refused: "
NO_DEVICE = "Can not create infer request"


def main(xml: str, folder: str, request: str) -> None:
    from openvino.inference_engine import IECore

    settings = json.loads(request)
    if settings["graph"]:
        settings["options"]["MYRIAD_DUMP_INTERNAL_GRAPH_FILE_NAME"] = settings["graph"]
    core = IECore()
    core.set_config({"CACHE_DIR": folder}, "")
    core.get_versions("MYRIAD")  # loads the plugin, so that a broken one is taken for no refusal
    print(STARTED, flush=True)
    try:
        network = core.read_network(xml)
        for name, port in network.input_info.items():
            port.precision = "U8" if name in settings["u8_inputs"] else "FP16"
        for port in network.outputs.values():
            port.precision = "FP16"
        # With no device this always raises; by then a compiled blob is in the cache.
        core.load_network(network, "MYRIAD", settings["options"])
    except RuntimeError as error:
        print(REFUSED + " ".join(str(error).split()))


if __name__ == "__main__":
    main(*sys.argv[1:])
