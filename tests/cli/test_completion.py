"""Tab completion, as the shell's script asks for it."""

import shutil
import subprocess

import pytest

from tests.support.releases import STORED
from tfzoo.cli import main


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tfzoo re", ["rebuild", "restore"]),
        ("python run.py mo", ["model.", "model="]),
        ("tfzoo model=av", ["model=avod", "model=avod_pseudo_lidar"]),
        ("tfzoo -m target=ir,o", ["target=ir,oak", "target=ir,onnx"]),
        ("tfzoo model=ssd '+gate.d", ["+gate.doubts=", "+gate.drift="]),
        ("tfzoo model.sou", ["model.source."]),
        ("tfzoo verify.enabled=", ["verify.enabled=false", "verify.enabled=true"]),
        ("tfzoo model.batch_norm=m", ["model.batch_norm=moving"]),
        (f"tfzoo --config-dir {STORED}/conf model=t", ["model=tiny"]),
        ("tfzoo rebuild sa", ["samples"]),
        (f"tfzoo pull {STORED}/results tiny/i", ["tiny/ir", "tiny/ir_myriad"]),
        ("tfzoo checkpoint=", []),
        ("tfzoo predict ", []),
        ("tfzoo --config-dir nowhere nothing=", []),
    ],
)
def test_what_is_offered(monkeypatch, capsys, line, expected):
    monkeypatch.setenv("COMP_LINE", line)
    assert main(["-sc", "query=bash"]) == 0
    assert capsys.readouterr().out.split() == expected


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_gets_only_what_follows_the_equals_sign(capsys):
    for action in ("install", "uninstall"):
        assert main(["-sc", f"{action}=bash"]) == 0
        if action == "install":
            print("COMP_LINE='tfzoo target=sav' COMP_POINT=16; _tfzoo tfzoo sav =")
            print('echo "$COMPREPLY"')
    script = capsys.readouterr().out + "complete -p"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "saved_model \n"
