import pytest

import tfzoo
from tests.support.corpus import NO_FAMILY, Case, assert_matches
from tests.support.graphs import needs_toolchain

QUICK = ("ctc_lstm_an4", "fsrcnn_x2_small", "mnist_cnn_plain", "pensieve_tflearn")
NAMES = [pytest.param(n, marks=[] if n in QUICK else pytest.mark.slow) for n in NO_FAMILY]


@pytest.fixture(scope="module")
def convert(checkpoint_of, tmp_path_factory):
    root = tmp_path_factory.mktemp("openvino")

    def run(name, target, tolerance):
        case = Case(name)
        result = tfzoo.convert(
            checkpoint=str(checkpoint_of(name)),
            target=target,
            model=case.model(),
            out=root / name / target,
            cache=root / "cache",
            benchmark={"enabled": False},
        )
        assert_matches(tfzoo.load(result.folder)(case.inputs()), case.expected(), tolerance)
        return result

    return run


@pytest.mark.parametrize("name", NAMES)
def test_ir(name, convert):
    assert convert(name, "ir", 0.002).manifest["verify"]["verdict"] == "passed"


@needs_toolchain
@pytest.mark.parametrize("name", NAMES)
def test_ir_myriad(name, convert):
    result = convert(name, "ir_myriad", 0.02)
    myriad = result.manifest["myriad"]
    assert myriad["compiled"]
    assert result.manifest["verify"]["ran"] == "blob"
    case = Case(name)
    assert_matches(tfzoo.load(result, device="emulator")(case.inputs()), case.expected(), 0.02)
    assert myriad["device_mac_share"] > 0.9
    depthai = pytest.importorskip("depthai")
    for part in myriad["parts"]:
        assert depthai.OpenVINO.Blob(result.folder / part["blob"]).stageCount == part["stages"]
