"""A web shop's log, generated at any size: skewed categories, long tails, NULLs and a season."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_BATCH_ROWS = 1 << 20
_FIRST_DAY = 19_723  # 2024-01-01
_DAYS = 731
_CHANNELS = pa.array(["search", "direct", "social", "mail", "partner"])
_COUNTRIES = pa.array(["US", "DE", "GB", "FR", "JP", "BR", "IN", "CA", "IT", "ES", "NL", "SE"])
_STATUSES = np.array([200, 302, 404, 500], np.int16)
_SCHEMA = pa.schema(
    {
        "day": pa.date32(),
        "channel": pa.string(),
        "country": pa.string(),
        "status": pa.int16(),
        "items": pa.int16(),
        "price": pa.float64(),
        "seconds": pa.float64(),
    }
)


def _skewed(random: np.random.Generator, values: int, power: float, rows: int) -> NDArray[np.int8]:
    """Numbers below `values`, of which the k-th has a share in proportion to 1 / k^power."""
    shares = np.arange(1.0, values + 1) ** -power
    urn = np.repeat(np.arange(values, dtype=np.int8), np.round(shares * 2000).astype(int))
    return urn[random.integers(len(urn), size=rows, dtype=np.uint16)]


def _batches(rows: int, seed: int) -> Iterator[pa.RecordBatch]:
    random = np.random.default_rng(seed)
    for start in range(0, rows, _BATCH_ROWS):
        size = min(_BATCH_ROWS, rows - start)
        day = np.arange(start, start + size) * _DAYS // rows
        channel = _skewed(random, len(_CHANNELS), 1, size)
        season = 1 + 0.2 * np.sin(start / rows * 4 * np.pi)
        columns = [
            (_FIRST_DAY + day).astype(np.int32),
            _CHANNELS.take(channel),
            _COUNTRIES.take(_skewed(random, len(_COUNTRIES), 0.8, size)),
            _STATUSES[_skewed(random, len(_STATUSES), 2.5, size)],
            (1 + _skewed(random, 20, 1.5, size)).astype(np.int16),
            np.round(np.exp(7.5 + 0.8 * random.standard_normal(size)) * season) / 100,
            pa.array(
                random.standard_exponential(size) * (40 + 10 * channel),
                mask=random.integers(10, size=size, dtype=np.uint8) == 0,
            ),
        ]
        yield pa.record_batch(columns, schema=_SCHEMA)


def visits(rows: int, seed: int = 0) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(_SCHEMA, _batches(rows, seed))
