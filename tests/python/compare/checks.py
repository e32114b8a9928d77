"""What is wrong with the results of one probe, judged by what their `info` claims."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from duckdb_oracle import ask_duckdb, comparable, difference, tolerance_of

from compare.probes import SURE


@dataclass
class Reply:
    """A result that has come from a worker."""

    columns: list[str]
    types: list[str]
    roles: list[str]
    info: dict
    data: bytes

    @cached_property
    def table(self):
        return pa.ipc.open_stream(self.data).read_all()

    @cached_property
    def rows(self):
        return rows_of(self.table)


@dataclass
class Values:
    """A reply without its limits, as `difference` takes it."""

    reply: Reply

    def __post_init__(self):
        self.places = [i for i, role in enumerate(self.reply.roles) if role == "value"]
        self.columns = [self.reply.columns[i] for i in self.places]
        self.types = [self.reply.types[i] for i in self.places]

    def __len__(self):
        return len(self.reply.table)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reply.table.select(self.places).__arrow_c_stream__(requested_schema)


def rows_of(table):
    """Dates and times are their integers. All NaNs are one object, so that keys can match."""

    def values(column):
        if pa.types.is_temporal(column.type):
            return column.cast(f"int{column.type.bit_width}").to_pylist()
        if pa.types.is_floating(column.type):
            return [math.nan if value != value else value for value in column.to_pylist()]
        return column.to_pylist()

    return list(zip(*map(values, comparable(table).columns), strict=True))


class Truth:
    """DuckDB's answers to a query."""

    # Intervals are checked one by one, which takes too long on more groups.
    MOST_GROUPS = 4000

    def __init__(self, oracle, query):
        self.query, self.groups, self.magnitudes = query, None, {}
        if query.groups_sql is None:
            self.answer = ask_duckdb(oracle, query.sql)
            return
        whole = ask_duckdb(oracle, query.groups_sql)
        n, width = query.keys, len(whole.names) - 1
        width = (width + n) // 2 if query.has_roundings else width
        self.answer = ask_duckdb(oracle, query.sql) if query.drops_groups else whole.left(width)
        if len(whole.table) > self.MOST_GROUPS and not query.has_roundings:
            return
        rows = rows_of(whole.table)
        self.groups = {row[:n]: row[n:width] for row in rows}
        self.sizes = {row[:n]: row[width] for row in rows}
        self.total = sum(self.sizes.values())
        self.listed = Counter(rows_of(self.answer.table.select(range(n))) if n else None)
        if n == 0:
            self.listed[()] = len(self.answer.table)
        if query.has_roundings:
            self.roundings = {row[:n]: row[width + 1 :] for row in rows}
        else:
            fields = list(whole.table.schema)[n:width]
            shares = [tolerance_of(each.name, each.type) for each in fields]
            self.roundings = {
                key: [
                    share * abs(true) + 1e-9 if isinstance(true, float) and finite(true) else 0
                    for share, true in zip(shares, values, strict=True)
                ]
                for key, values in self.groups.items()
            }

    def largest(self, i):
        if i not in self.magnitudes:
            values = (values[i] for values in self.groups.values() if values[i] is not None)
            self.magnitudes[i] = max((abs(position(value)) for value in values), default=0)
        return self.magnitudes[i]


def finite(value):
    return not isinstance(value, float) or math.isfinite(value)


def position(value):
    """NaN sorts last, where an open upper limit covers it."""
    return math.inf if value != value else value


def excess(a, b):
    """By how much `a` is above `b`, or 0."""
    return 0 if a <= b or position(a) <= position(b) else float(position(a) - position(b))


def cell_fault(cell, true, rounding, allowed):
    """`allowed` is how far off the value may be, or None if only the interval is promised."""
    value, low, high = cell
    if true is None:
        return None if allowed is None or cell == (None, None, None) else "is not NULL"
    if isinstance(true, str) and low is None and allowed is None:
        return None
    if None in (low, high) or (allowed is not None and value is None):
        return "is NULL"
    if isinstance(true, str):
        return None if low <= true <= high else "misses"
    if not math.isfinite(rounding):  # whether a float sum overflows depends on its order
        return None
    # Halving a subnormal rounds by a whole step.
    slack = rounding + 1e-323 if rounding and finite(true) else 0
    if excess(low, true) > slack or excess(true, high) > slack:
        return "misses"
    if value is not None and (excess(low, value) or excess(value, high)):
        return "is outside its interval"
    if allowed is None or value == true:
        return None
    if not finite(true):
        return None if str(value) == str(true) or allowed == math.inf else "is not the exact value"
    off = max(excess(value, true), excess(true, value))
    return None if off <= allowed + slack else "is outside the budget"


def allowed_error(probe, reply, truth, key, i, name):
    """For value `i` of a group, whose type is called `name`."""
    info, true = reply.info, truth.groups[key][i]
    if info["guarantee"] == "exact" and info["all_groups"]:
        return 0
    if not (probe.has_error and info["budget_met"] and info["is_final"]):
        return None
    if probe.groups_above and truth.sizes[key] <= probe.groups_above * truth.total:
        return None
    if true is None or name.startswith(("DATE", "TIME", "VARCHAR", "BOOLEAN")):
        return None if probe.of_max and not info["all_groups"] else 0
    largest = truth.largest(i) if probe.of_max else 0
    own = probe.relative * abs(float(true)) if finite(true) else 0
    return max(own, probe.of_max * float(largest), probe.absolute) * (1 + 1e-15)


def list_fault(probe, reply, truth):
    info, query = reply.info, truth.query
    listed = Counter(row[: query.keys] for row in reply.rows)
    if info["all_groups"] and info["is_final"]:
        wrong = (listed - truth.listed) + (truth.listed - listed)
        return f"lists or omits {list(wrong)[:3]} wrongly" if wrong else None
    # Until a stream has decided its filter, it may list a group that turns out to have no row.
    if query.is_report or not info["is_final"]:
        return None
    # So may a query whose limit leaves a subquery in its filter as an interval.
    is_undecided = probe.has_limit and re.search(r"[<=] \(SELECT", query.sql)
    if (invented := [key for key in listed if key not in truth.groups]) and not is_undecided:
        return f"lists {invented[0]}, which has no rows"
    if query.drops_groups:
        return None
    most = max((size for key, size in truth.sizes.items() if key not in listed), default=0)
    if most > info["unlisted_group_rows"]:
        return f"omits a group of {most} rows, above {info['unlisted_group_rows']}"
    is_promised = probe.groups_above and not probe.of_max and info["budget_met"]
    if is_promised and most > probe.groups_above * truth.total:
        return f"omits a group of {most} rows, above its share"
    return None


def cells_of(reply, keys):
    """Yields each row's key, and each of its values' number, type and cell."""
    places = [i for i, role in enumerate(reply.roles) if role == "value"][keys:]
    for i, place in enumerate(places):
        has_limits = reply.roles[place + 1 : place + 2] == ["lower"]
        for row in reply.rows if has_limits or reply.info["all_groups"] else []:
            cell = row[place : place + 3] if has_limits else (row[place],) * 3
            yield row[:keys], i, reply.types[place], cell


def miss_of(probe, reply, truth):
    """What is untrue in one result. Its confidence says how often that may happen."""
    info, query = reply.info, truth.query
    is_exact = info["guarantee"] == "exact" and info["all_groups"] and info["is_final"]
    if is_exact and (truth.groups is None or not probe.confidence) and not query.has_roundings:
        return difference(Values(reply), truth.answer, ordered=query.ordered)
    if truth.groups is None:
        return None
    if fault := list_fault(probe, reply, truth):
        return fault
    for key, i, name, cell in cells_of(reply, query.keys):
        if key in truth.groups:
            true, allowed = truth.groups[key][i], allowed_error(probe, reply, truth, key, i, name)
            if fault := cell_fault(cell, true, truth.roundings[key][i], allowed):
                return f"value {i} of {key} is {true}, but {cell} {fault}"
    return None


def breach_of(probe, replies, truth):
    """The promise that the results break whatever their luck, if any."""
    info = replies[-1].info
    if probe.rows is not None and info["rows_read"] > probe.rows:
        return f"read {info['rows_read']} rows"
    if probe.joules is not None and info["joules"] > probe.joules:
        return f"took {info['joules']} J"
    if not info["is_final"]:
        return "has no final result"
    if not (probe.has_limit or probe.plan):
        if not info["budget_met"]:
            return "does not meet its budget"
        if not (info["all_groups"] or probe.groups_above or probe.of_max):
            return "does not prove its rows"
        if not probe.has_error and info["guarantee"] != "exact":
            return "is not exact"
    guarantees = {reply.info["guarantee"] for reply in replies}
    if probe.confidence == SURE and not guarantees <= {"exact", "deterministic"}:
        return f"is {guarantees} at 100%"
    if "asymptotic" in guarantees and not probe.method:
        return "is asymptotic"
    if probe.confidence == SURE and len(replies) > 1 and truth.groups and not truth.query.is_report:
        return widening_of(replies, truth.query.keys)
    return None


def widening_of(replies, keys):
    latest = {}
    for key, i, _, (_, low, high) in (cell for each in replies for cell in cells_of(each, keys)):
        if None not in (low, high) and not isinstance(low, str):
            earlier = latest.get((key, i), (low, high))
            if excess(earlier[0], low) or excess(high, earlier[1]):
                return f"value {i} of {key} widens from {earlier} to {low, high}"
            latest[key, i] = low, high
    return None


def disagreement(one, other):
    """How two outcomes of one call differ, each an error's text or replies."""
    if isinstance(one, str) or isinstance(other, str):
        # Of several rows that fail, threads may meet any first.
        return None if type(one) is type(other) else f"fails only once: {one} / {other}"[:300]
    if len(one) != len(other):
        return f"gives {len(one)} and {len(other)} results"
    for a, b in zip(one, other, strict=True):
        for key in ("plan", "guarantee", "rounds", "rows_read", "budget_met", "all_groups"):
            if a.info[key] != b.info[key]:
                return f"{key} is {a.info[key]} and {b.info[key]}"
        if a.data != b.data:
            rows, others = Counter(map(repr, a.rows)), Counter(map(repr, b.rows))
            if rows != others:
                return f"gives {list(rows - others)[:1]} and {list(others - rows)[:1]}"
            if a.rows != b.rows:
                return "gives its rows in two orders"
    return None
