"""Small summaries that see each row once, merge, and say how far off their answers can be."""

from circa.synopses.base import Estimate, Synopsis, deserialize
from circa.synopses.histograms import (
    Bucket,
    EquiDepthHistogram,
    EquiWidthHistogram,
    GridHistogram,
    Histogram,
    VOptimalHistogram,
)
from circa.synopses.quantiles import KLL, ValueEstimate
from circa.synopses.sketches import CountMin, CountSketch, FrequentItems, HyperLogLog, MinimumValues
from circa.synopses.wavelets import Wavelet, haar_transform, inverse_haar_transform

__all__ = [
    "KLL",
    "Bucket",
    "CountMin",
    "CountSketch",
    "EquiDepthHistogram",
    "EquiWidthHistogram",
    "Estimate",
    "FrequentItems",
    "GridHistogram",
    "Histogram",
    "HyperLogLog",
    "MinimumValues",
    "Synopsis",
    "VOptimalHistogram",
    "ValueEstimate",
    "Wavelet",
    "deserialize",
    "haar_transform",
    "inverse_haar_transform",
]
