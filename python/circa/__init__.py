"""Circa answers SQL aggregates within an error budget, with intervals that hold on any data."""

from importlib import import_module
from typing import TYPE_CHECKING

from circa._core import Cancelled, Error, energy_profile, simd_target, simd_targets
from circa._core import version as __version__
from circa.database import DamagedFile, Database, Table, connect
from circa.quantization import quantize
from circa.result import Result
from circa.statement import Statement
from circa.statistics import sample_size
from circa.time_zones import provide_database

if TYPE_CHECKING:
    from circa import samplers, sim, synopses
else:

    def __getattr__(name):
        """These modules are imported on first use, which keeps a command's start short."""
        if name in ("samplers", "sim", "synopses"):
            return import_module(f"circa.{name}")
        raise AttributeError(f"module 'circa' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


provide_database()

__all__ = [
    "Cancelled",
    "DamagedFile",
    "Database",
    "Error",
    "Result",
    "Statement",
    "Table",
    "__version__",
    "connect",
    "energy_profile",
    "quantize",
    "sample_size",
    "samplers",
    "sim",
    "simd_target",
    "simd_targets",
    "synopses",
]
