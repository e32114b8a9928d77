"""One-pass samplers of Arrow data for other engines, and the estimators that match them.

`data` is any object with `__arrow_c_stream__`. A sampler returns a lazy pyarrow.RecordBatchReader
with the same columns and one of weights. Give each part of a table its own `partition` number.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from circa import _core
from circa._core import Error
from circa.arguments import (
    checked_choice,
    checked_count,
    checked_names,
    checked_number,
    checked_seed,
    is_a,
)

Columns = str | Sequence[str]


def uniform(
    data: object, rate: float, *, seed: int = 0, partition: int = 0, weight: str = "weight"
) -> Any:
    """Keeps each row with a chance of `rate`."""
    design = _core.UniformSampling(checked_number("rate", rate))
    return _sample(data, design, seed, partition, weight)


def distinct(
    data: object,
    keys: Columns,
    rate: float,
    *,
    at_least: int = 1,
    most_groups: int = 2**22,
    seed: int = 0,
    partition: int = 0,
    weight: str = "weight",
) -> Any:
    """Keeps the first `at_least` rows of every group, and the others at `rate`.

    With more than `most_groups` groups it starts counting afresh, and so keeps more rows.
    """
    design = _core.DistinctSampling(
        checked_names(keys),
        checked_number("rate", rate),
        checked_count("at_least", at_least),
        checked_count("most_groups", most_groups),
    )
    return _sample(data, design, seed, partition, weight)


def universe(
    data: object, keys: Columns, rate: float, *, seed: int = 0, weight: str = "weight"
) -> Any:
    """Keeps all rows of a share `rate` of the keys: the same in any table, for one `seed`."""
    design = _core.UniverseSampling(checked_names(keys), checked_number("rate", rate))
    return _sample(data, design, seed, 0, weight)


def reservoir(
    data: object, rows: int, *, seed: int = 0, partition: int = 0, weight: str = "weight"
) -> Any:
    """Keeps `rows` rows, or all if there are fewer. A column of priorities follows the weights."""
    return _sample(
        data, _core.ReservoirSampling(checked_count("rows", rows)), seed, partition, weight
    )


def merge_reservoirs(reservoirs: Iterable[object], rows: int, *, weight: str = "weight") -> Any:
    """Turns whole reservoirs of different partitions into one of `rows` rows."""
    streams = [_stream(each) for each in reservoirs]
    return _reader(_core.merge_reservoirs(streams, checked_count("rows", rows), str(weight)))


def estimate(
    sample: object,
    aggregates: Mapping[str, str | tuple[str, str]],
    *,
    by: Columns = (),
    universe: Columns = (),
    reservoir_rows: int = 0,
    weight: Columns = "weight",
    confidence: float = 0.95,
) -> Any:
    """A pyarrow.Table of Horvitz–Thompson estimates, with asymptotic intervals.

    `aggregates` is like {"n": "count", "total": ("sum", "x"), "typical": ("mean", "x")}. For a
    universe sample, name its keys as `universe`; for a join of two, `weight` may name both sides'.
    `reservoir_rows` is a reservoir's size before any filter.
    """
    if not isinstance(aggregates, Mapping):
        raise Error(f"cannot estimate {aggregates!r}: give a dict such as {{'n': 'count'}}")
    query = _core.SampleQuery(
        [_aggregate(str(name), what) for name, what in aggregates.items()],
        checked_names(by),
        checked_names(weight),
        checked_names(universe),
        checked_count("reservoir_rows", reservoir_rows),
        checked_number("confidence", confidence),
    )
    return _reader(_core.estimate_from_sample(_stream(sample), query)).read_all()


def _aggregate(name: str, what: object) -> _core.SampleAggregate:
    match ("count", "") if what == "count" else what:
        case (function, str(column)):
            chosen = checked_choice(name, function, ("count", "sum", "mean"))
            return _core.SampleAggregate(name, _core.SampleFunction[chosen.upper()], column)
    raise Error(f"cannot estimate {what!r}: give 'count', or a pair such as ('sum', 'x')")


def _sample(data: object, design: Any, seed: int, partition: int, weight: str) -> Any:
    numbers = checked_seed(seed), checked_count("partition", partition)
    return _reader(_core.sample_stream(_stream(data), design, *numbers, str(weight)))


def _stream(data: Any) -> object:
    if is_a(data, "pyarrow", "RecordBatchReader"):
        import pyarrow

        from circa.sources.batches import matching_batches

        data = pyarrow.RecordBatchReader.from_batches(data.schema, matching_batches(data))
    if not hasattr(data, "__arrow_c_stream__"):
        raise Error(
            f"cannot read a {type(data).__name__}: give an object with __arrow_c_stream__, "
            "such as a pyarrow.Table"
        )
    return data.__arrow_c_stream__()


@dataclass
class _Exported:
    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


def _reader(capsule: object) -> Any:
    import pyarrow  # takes 0.2 s, which other users of the package should not pay

    return pyarrow.RecordBatchReader.from_stream(_Exported(capsule))
