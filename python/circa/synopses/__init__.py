"""Small summaries that see each row once, merge, and say how far off their answers can be."""

from circa.synopses.base import Estimate, Synopsis, deserialize

__all__ = [
    "Estimate",
    "Synopsis",
    "deserialize",
]
