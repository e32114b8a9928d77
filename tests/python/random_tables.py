"""Seeded tables with a column of every type, in the shapes that storage treats differently."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
WORDS = ["", "a", "A", "ab", "abc ", " b", "it's", "50%", "a_b", "é", "日本語", "z" * 40]
DAY = 86_400


@dataclass
class Column:
    name: str
    # bool, integer, decimal, real, text, date, time, timestamp or instant
    kind: str
    values: pa.Array


def shaped_integers(random, rows, low, high):
    """Integers from `low` to `high`, which both fit int64."""
    spread = min(high - low, 2**62, int(2 ** random.uniform(1, 40)))
    start = int(np.clip(random.choice([0, -spread // 2, 1000]), low, high - spread))
    match random.choice(["constant", "few", "uniform", "skewed", "outliers", "stepped", "limits"]):
        case "constant":
            offsets = np.full(rows, random.integers(spread + 1))
        case "few":
            offsets = random.choice(random.integers(spread + 1, size=random.integers(2, 12)), rows)
        case "uniform":
            offsets = random.integers(spread + 1, size=rows)
        case "skewed":
            offsets = np.minimum(random.zipf(1.5, rows) - 1, spread)
        case "outliers":
            rare = random.random(rows) < max(0.001, 1 / (rows + 1))
            offsets = np.where(rare, spread, random.integers(min(spread, 100) + 1, size=rows))
        case "stepped":
            offsets = random.integers(spread + 1, size=rows) // 25 * 25
        case _:
            values = random.integers(low, high, rows, endpoint=True)
            return np.where(random.random(rows) < 0.1, random.choice([low, high], rows), values)
    return start + (np.sort(offsets) if random.random() < 0.25 else offsets)


def integers(random, rows, name):
    limits = np.iinfo(name)
    values = shaped_integers(random, rows, int(limits.min), min(int(limits.max), 2**63 - 1))
    values = values.astype(name)
    if name == "uint64" and random.random() < 0.3:
        values = ~values
    return pa.array(values)


def decimals(random, rows, precision):
    largest = 10 ** min(precision, 18) - 1
    low = shaped_integers(random, rows, -largest, largest).astype(np.int64)
    high = low >> 63
    if precision > 30 and random.random() < 0.5:
        high = random.integers(-1000, 1000, rows)
    data = pa.py_buffer(np.column_stack([low, high]).tobytes())
    scale = int(random.integers(min(precision, 6) + 1))
    return pa.Array.from_buffers(pa.decimal128(precision, scale), rows, [None, data])


def reals(random, rows, dtype):
    match random.choice(["short", "normal", "skewed", "special"]):
        case "short":
            values = shaped_integers(random, rows, -(10**5), 10**7) / 10 ** random.integers(4)
        case "normal":
            values = random.normal(random.choice([0, 1000]), 10, rows)
        case "skewed":
            values = random.lognormal(0, 4, rows)
        case _:
            odd = random.choice([np.nan, np.inf, -np.inf, -0.0, 0.0, 1e-40], 3)
            share = random.choice([0.001, 0.3])
            values = np.where(
                random.random(rows) < share, random.choice(odd, rows), random.normal(size=rows)
            )
    return pa.array(values.astype(dtype))


def texts(random, rows, *, few):
    words = pa.array(WORDS).take(shaped_integers(random, rows, 0, 2**20) % len(WORDS))
    if few:
        return words
    numbers = pa.array(random.integers(random.choice([300, rows // 3 + 1, 2**40]), size=rows))
    return pc.binary_join_element_wise(words, numbers.cast(pa.string()), "-")


def timestamps(random, rows, unit, zone=None):
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    seconds = shaped_integers(random, rows, -10_000 * DAY, 24_000 * DAY)
    fraction = random.integers(random.choice([1, per_second]), size=rows)
    return pa.array(seconds * per_second + fraction, pa.timestamp(unit, zone))


def with_nulls(random, values, share=None):
    if share is None:
        share = random.choice([0, 0.001, 0.2, 0.95, 1], p=[0.5, 0.15, 0.25, 0.07, 0.03])
    missing = pa.array(random.random(len(values)) < share)
    return pc.if_else(missing, pa.scalar(None, values.type), values)


def random_columns(random, rows, count):
    """`count` columns of different types, or all of them, after a unique `id`."""
    makers = [
        *((name, "integer", lambda n=name: integers(random, rows, n)) for name in INTEGER_TYPES),
        *((f"decimal{p}", "decimal", lambda p=p: decimals(random, rows, p)) for p in (4, 15, 34)),
        ("flag", "bool", lambda: pa.array(random.random(rows) < random.choice([0.001, 0.5, 1]))),
        ("float32", "real", lambda: reals(random, rows, np.float32)),
        ("float64", "real", lambda: reals(random, rows, np.float64)),
        ("measure", "real", lambda: reals(random, rows, np.float64)),
        ("word", "text", lambda: texts(random, rows, few=True)),
        ("label", "text", lambda: texts(random, rows, few=False)),
        (
            "dated",
            "date",
            lambda: pa.array(
                shaped_integers(random, rows, -20_000, 40_000).astype("datetime64[D]")
            ),
        ),
        (
            "clock",
            "time",
            lambda: pa.array(shaped_integers(random, rows, 0, DAY * 10**6 - 1), pa.time64("us")),
        ),
        (
            "stamp",
            "timestamp",
            lambda: timestamps(random, rows, random.choice(["s", "ms", "us", "ns"])),
        ),
        ("instant", "instant", lambda: timestamps(random, rows, "us", "UTC")),
    ]
    columns = [Column("id", "integer", pa.array(np.arange(rows)))]
    for index in random.permutation(len(makers))[:count]:
        name, kind, make = makers[index]
        columns.append(Column(name, kind, with_nulls(random, make())))
    return columns


def table_of(columns):
    return pa.table({column.name: column.values for column in columns})


def random_parts(random, table):
    """The table, cut into a first load and up to three appends."""
    cuts = np.sort(random.integers(len(table) + 1, size=random.choice([0, 0, 1, 3])))
    return [table[start:end] for start, end in zip([0, *cuts], [*cuts, len(table)], strict=True)]
