"""Make the samples of ssd, faster_rcnn and mask_rcnn: python -m scripts.samples.detectors"""

import sys
import tempfile
from pathlib import Path

from scripts.samples.detectors.files import SAMPLE_STYLES, write_export, write_training
from tfzoo.storage.paths import ZOO

STEPS = {"ssd": 2000, "faster_rcnn": 1500, "mask_rcnn": 1500}

for family in sys.argv[1:] or SAMPLE_STYLES:
    with tempfile.TemporaryDirectory() as scratch:
        loss = write_training(family, Path(scratch), STEPS[family])
        write_export(family, SAMPLE_STYLES[family], Path(scratch), ZOO / family / "sample")
    print(f"Wrote the sample of {family}, at a loss of {loss:.3f}")
