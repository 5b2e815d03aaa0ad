"""Make the detectors' samples: python -m scripts.samples.detectors [FAMILY...]"""

import sys
import tempfile
from pathlib import Path

from scripts.samples.detectors import centres
from scripts.samples.detectors.files import (
    SAMPLE_STYLES,
    write_export,
    write_labels,
    write_training,
)
from tfzoo.storage.paths import ZOO

STEPS = {"ssd": 2000, "faster_rcnn": 1500, "mask_rcnn": 1500, "centernet": 1500}

for family in sys.argv[1:] or STEPS:
    sample = ZOO / family / "sample"
    if family == "centernet":
        loss = centres.write_export(sample, STEPS[family])
        write_labels(sample)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            loss = write_training(family, Path(scratch), STEPS[family])
            write_export(family, SAMPLE_STYLES[family], Path(scratch), sample)
    print(f"Wrote the sample of {family}, at a loss of {loss:.3f}")
