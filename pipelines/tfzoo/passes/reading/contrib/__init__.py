"""Rules that decompose the ops of `tf.contrib`, which every target needs."""

from tfzoo.passes.reading.contrib.beams import BEAMS
from tfzoo.passes.reading.contrib.cells import CELLS
from tfzoo.passes.reading.contrib.warps import WARPS

RULES = BEAMS | CELLS | WARPS
