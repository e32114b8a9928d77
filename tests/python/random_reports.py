"""Seeded reports, each of which has one right answer, and the table that they read."""

import random

import numpy as np
import pyarrow as pa
from random_queries import Query

KEYS = ["a", "word", "day", "a % 2", "real"]
EXACT = ["count(*)", "sum(x)", "count(x)", "sum(price)", "max(x)", "min(price)"]
EXACT += ["sum(x) FILTER (WHERE a = 1)"]
ROUNDED = ["avg(x)", "avg(price)", "sum(y)", "var_samp(y)", "stddev_pop(x)"]
ENDS = ["UNBOUNDED PRECEDING", "3 PRECEDING", "1 PRECEDING", "CURRENT ROW", "2 FOLLOWING"]
ENDS += ["UNBOUNDED FOLLOWING"]


def report_table(rows, seed=3):
    """Keys have NULLs and uneven shares, and `x` is NULL wherever `a` is 3."""
    draw = np.random.default_rng(seed)
    a = draw.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])
    day = draw.integers(3, size=rows, dtype=np.int32)
    return pa.table(
        {
            "a": pa.array(a, mask=draw.random(rows) < 0.1),
            "word": pa.array(["ash", "elm", None]).take(draw.integers(3, size=rows)),
            "day": pa.array(day + 19_000).cast(pa.date32()),
            "real": draw.choice([-1.5, np.pi], rows),
            "wide": draw.integers(400, size=rows),
            "x": pa.array(draw.integers(-20, 100, rows) + 10 * day, mask=a == 3),
            "y": draw.normal(50, 5, rows) + 10 * a,
            "price": pa.array(draw.integers(1, 9999, rows) / 100).cast(pa.decimal128(9, 2)),
            "f": draw.integers(10, size=rows),
        }
    )


def grouping(draw, keys, repeats):
    def subset():
        return f"({', '.join(draw.sample(keys, draw.randint(0, len(keys))))})"

    listed = ", ".join(keys)
    sets = list({frozenset(each[1:-1].split(", ")): each for each in (subset(), subset())}.values())
    singles = [f"({key})" for key in keys]
    forms = [listed, f"ROLLUP ({listed})", f"CUBE ({listed})", f"ROLLUP (({listed}))"]
    forms.append(f"GROUPING SETS ({', '.join(singles)}, ())")
    if len(keys) > 1:
        forms.append(f"{keys[0]}, CUBE ({', '.join(keys[1:])})")
    if repeats:
        forms.append(f"GROUPING SETS ({', '.join(sets + singles)}, ROLLUP ({listed}))")
        forms.append(f"ROLLUP ({listed}), CUBE ({keys[-1]})")
    return draw.choice(forms)


def order(draw, keys):
    ways = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
    return ", ".join(key + draw.choice(ways) for key in keys)


def window(draw, labels):
    """The labels tell all rows apart, so functions of a position order by them last."""
    value = draw.choice(EXACT)
    partition = draw.choice(["", "", f"PARTITION BY {draw.choice([*labels, 'max(x) > 105'])} "])
    leading = draw.choice([[], [draw.choice(labels)], [draw.choice(EXACT)]])
    ties = f"{partition}ORDER BY {order(draw, leading)}" if leading else partition
    total = f"{partition}ORDER BY {order(draw, leading + labels)}"
    first = draw.randrange(len(ENDS) - 1)
    frame = f"ROWS BETWEEN {ENDS[first]} AND {draw.choice(ENDS[max(first, 1) :])}"
    peers = draw.choice(["", "", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"])
    aggregate = f"{draw.choice(['sum', 'avg', 'count', 'min', 'max'])}({value})"
    more = draw.choice(["", ", 2", ", -1, 7", ", 0"])
    return draw.choice(
        [
            f"{aggregate} OVER ({ties} {peers})",
            f"{aggregate} OVER ({total} {frame})",
            f"{value} / sum({value}) OVER ({partition})",
            f"{draw.choice(['rank', 'dense_rank'])}() OVER ({ties})",
            f"row_number() OVER ({total})",
            f"{draw.choice(['lag', 'lead'])}({value}{more}) OVER ({total})",
            f"{draw.choice(['first_value', 'last_value'])}({value}) OVER ({total} {frame})",
        ]
    )


def random_report(seed, *, repeats=True):
    """With `repeats`, a grouping set may come twice, and then no keys tell the rows apart."""
    draw = random.Random(seed)
    keys = draw.sample(KEYS, draw.randint(1, 3)) + ["wide"] * (draw.random() < 0.1)
    labels = [*keys, f"grouping({', '.join(keys)})"]
    windows = [window(draw, labels) for _ in range(draw.choice([0, 1, 1, 2]))]
    values = draw.sample(EXACT + ROUNDED, 2) + ["median(x)"] * (draw.random() < 0.1)
    values += [f"count(DISTINCT {draw.choice(['x', 'word', 'wide'])})"] * (draw.random() < 0.15)
    select, sql = f"SELECT {', '.join(labels + values + windows)}", " FROM t"
    sql += draw.choice(["", " WHERE f < 7", " WHERE f < 7", " WHERE f < 7", " WHERE f + x > 999"])
    sql += f" GROUP BY {grouping(draw, keys, repeats and not windows)}"
    sql += draw.choice(["", "", "", " HAVING avg(x) > 49.6", f" HAVING {labels[-1]} <> 1"])
    groups_sql = None if repeats else f"{select}, count(*){sql}"
    if ordered := draw.random() < 0.3:
        sql += f" ORDER BY {order(draw, [draw.choice(EXACT), *labels])}"
        sql += f" LIMIT {draw.randint(1, 6)} OFFSET {draw.choice([0, 0, 2])}"
    return Query(select + sql, ordered, len(labels), groups_sql, True, is_report=True)
