"""The folder that keeps the filled checkpoints and each tool's results between runs."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.support.corpus import CASES, Case

CHECKED = [case for case in CASES if (case.folder / "expected.npz").exists()]


@dataclass(frozen=True)
class Workspace:
    root: Path

    def folder(self, *names: str) -> Path:
        path = self.root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def prefix(self, case: Case) -> str:
        path = case.checkpoint(self.folder("checkpoints"))
        return str(path) if case.spec["prefix"] else f"{path}/"

    def settings(self, case: Case, checkpoint: Path | None = None) -> list[str]:
        """For tfzoo: a detector's family and input shape, AVOD's family, or the case's tensors."""
        family, model = case.spec["family"], case.model()
        if family:
            shapes = {"inputs": model["inputs"]} if case.name.startswith("od_") else {}
            model = {"defaults": [family, "_self_"], **shapes}
        (self.folder("conf", "model") / f"{case.name}.yaml").write_text(json.dumps(model))
        return [
            f"--config-dir={self.folder('conf')}",
            f"model={case.name}",
            f"checkpoint={checkpoint or self.prefix(case)}",
            "benchmark.enabled=false",
        ]
