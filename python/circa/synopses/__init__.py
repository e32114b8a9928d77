"""Small summaries that see each row once, merge, and say how far off their answers can be."""

from circa.synopses.base import Estimate, Synopsis, deserialize
from circa.synopses.sketches import CountMin, CountSketch, FrequentItems, HyperLogLog, MinimumValues

__all__ = [
    "CountMin",
    "CountSketch",
    "Estimate",
    "FrequentItems",
    "HyperLogLog",
    "MinimumValues",
    "Synopsis",
    "deserialize",
]
