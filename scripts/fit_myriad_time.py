"""Fits the constants of tfzoo_runtime/blob/costs.py, and prints how far the estimate is off.

    python -m scripts.fit_myriad_time DATA STORE

DATA holds times that others measured, none of which is part of tfzoo:

- nn_meter/FAMILY.jsonl.xz: a network a line, with `id`, `ms` and `layers`, from
  github.com/microsoft/nn-Meter (Zhang et al., MobiSys 2021).
- dli/myriad_fps.csv, from github.com/itlab-vision/dl-benchmark (Kustikova et al., 2019).
- luxonis/: ir/NAME.xml.xz, zoo_fps.csv and docs_table.csv, from Luxonis' model zoo and manual.

STORE keeps the compiled blobs, about 1 GB, so that the next run compiles nothing.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from scripts.myriad_time import dli, luxonis, networks
from scripts.myriad_time.compiling import compile_missing, save_as_intel, save_as_tfzoo
from scripts.myriad_time.fitting import NAMES, Counts, counts_in, fit
from scripts.myriad_time.networks import Network
from tfzoo.graph.openvino import Model
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo_runtime.blob import costs

# The blobs that were timed are lost. So each network is fitted twice: with the resources that a
# stick's plugin gives it, and with tfzoo's default.
_STICK = MyriadOptions(shaves=7, cmx_slices=9, streams=2)
_TARGETS = {"stick": _STICK, "default": MyriadOptions()}
_FIRST_UNSEEN = 100  # in each file
_CLOSE = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--fitted", type=int, default=28, help="networks of each family")
    parser.add_argument("--unseen", type=int, default=20, help="further ones, only to check")
    arguments = parser.parse_args()
    data, store = arguments.data, arguments.store

    fitted = networks.sample(data / "nn_meter", 0, arguments.fitted)
    unseen = networks.sample(data / "nn_meter", _FIRST_UNSEEN, arguments.unseen)
    pairs = [pair for name in _TARGETS for pair in _compiled(fitted, name, store)]
    ns = _fit(pairs)
    print("MEASURED_NS = {")
    for name in costs.MEASURED_NS:
        print(f'    "{name}": {float(f"{ns[NAMES.index(name)]:.3g}")},')
    print("}")
    _show_families(_compiled(unseen, "default", store), pairs, ns)
    _show_frame_rates(data, store, ns)


def _compiled(chosen: list[Network], target: str, store: Path) -> list[tuple[Network, Counts]]:
    def write(network: Network, xml: Path) -> None:
        save_as_tfzoo(networks.build(network), _TARGETS[target], xml)

    writers = {network.name: partial(write, network) for network in chosen}
    compile_missing(writers, _TARGETS[target], store / target)
    counts = counts_in(store / target, list(writers))
    return [(network, counts[network.name]) for network in chosen if network.name in counts]


def _fit(pairs: list[tuple[Network, Counts]]) -> np.ndarray:
    sizes = Counter(network.family for network, _ in pairs)
    ms = np.array([network.ms for network, _ in pairs])
    weights = np.array([1 / sizes[network.family] for network, _ in pairs])
    return fit([counts for _, counts in pairs], ms, weights, costs.ROUGH_NS)


def _figures(errors: list[float]) -> str:
    sizes = np.abs(errors)
    return f"{np.mean(sizes <= _CLOSE):4.0%} within 10%, median {np.median(sizes):5.1%}"


def _show_families(
    unseen: list[tuple[Network, Counts]], fitted: list[tuple[Network, Counts]], ns: np.ndarray
) -> None:
    print(f"\n{len(unseen)} unseen networks: with their family fitted | with it held out")
    all_seen, all_apart = [], []
    for family in dict.fromkeys(network.family for network, _ in unseen):
        without = _fit([pair for pair in fitted if pair[0].family != family])
        seen, apart = (
            [counts.ms(each) / net.ms - 1 for net, counts in unseen if net.family == family]
            for each in (ns, without)
        )
        print(f"{family:14}{_figures(seen)} | {_figures(apart)}")
        all_seen += seen
        all_apart += apart
    print(f"{'all':14}{_figures(all_seen)} | {_figures(all_apart)}")


def _gains(
    rates: Mapping[str, float],
    build: Callable[[str], Model | None],
    target: MyriadOptions,
    store: Path,
    ns: np.ndarray,
) -> dict[str, float]:
    """Returns each model's frames a second, as a multiple of what one thread would give."""
    for name in rates:
        if not (store / name).exists() and (model := build(name)):
            compile_missing({name: partial(save_as_intel, model)}, target, store)
    counts = counts_in(store, [name for name in rates if (store / name).exists()])
    current = np.where(np.isin(NAMES, costs.DATED), 0, ns)
    return {name: rates[name] * each.ms(current) / 1000 for name, each in counts.items()}


def _show_frame_rates(data: Path, store: Path, ns: np.ndarray) -> None:
    folder = data / "luxonis"
    rebuild, camera = partial(luxonis.rebuild, folder), MyriadOptions(shaves=8)
    on_camera = partial(_gains, build=rebuild, target=camera, store=store / "luxonis", ns=ns)
    stick = _gains(dli.rates(data / "dli"), dli.build, _STICK, store / "dli", ns)
    manual = on_camera(luxonis.documented_rates(folder))
    gain = float(np.median([*stick.values(), *manual.values()]))
    print(f"\nTWO_THREAD_GAIN = {gain:.2f}")
    # The zoo does not say how many shaves or threads ran, so it only checks.
    sets = {
        "DLI": stick,
        "Luxonis' manual": manual,
        "its zoo": on_camera(luxonis.zoo_rates(folder)),
    }
    for title, gains in sets.items():
        errors = [gain / each - 1 for each in gains.values()]
        spread = f"from {min(errors):+.0%} to {max(errors):+.0%}"
        print(f"{title:16}{len(errors):3} frame rates: {_figures(errors)}, {spread}")


if __name__ == "__main__":
    main()
