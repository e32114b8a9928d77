"""Seeded tables of wide or ordinary columns, and queries whose bounds are checked one by one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from random_queries import FRACTIONS, NUMBERS, SPREADS, QueryGenerator, grouped
from random_tables import Column, decimals, integers, reals, texts, timestamps, with_nulls


def with_extreme_low_bits(random, values):
    """Sometimes makes the bits that a coarse look drops all ones or all zeros in most rows.

    Random low bits average out, and would hide a bound that is too narrow by half.
    """
    if random.random() < 0.7:
        return pa.array(values)
    bits = values.view(f"u{values.itemsize}")
    mask = bits.dtype.type(2 ** int(random.integers(4, 6 * values.itemsize - 2)) - 1)
    is_ones = (values != values.min()) ^ (random.random() < 0.3)
    return pa.array(np.where(is_ones, bits | mask, bits & ~mask).view(values.dtype))


def wide_integers(random, rows, name):
    if random.random() < 0.3:
        return integers(random, rows, name)
    limits = np.iinfo(name)
    high = limits.max >> int(random.choice([0, random.integers(limits.bits - 19)]))
    low = [0, high // 2, max(limits.min, -high - 1)][random.integers(3)]
    values = random.integers(low, high, rows, name, endpoint=True)
    at_ends = random.random(rows) < random.choice([0, 0.05])
    values = np.where(at_ends, random.choice(np.array([low, high], name), rows), values)
    return with_extreme_low_bits(random, values)


def wide_reals(random, rows, dtype):
    limits = np.finfo(dtype)
    match random.choice(["usual", "cents", "positive", "negative", "tiny", "huge", "any", "odd"]):
        case "usual":
            return reals(random, rows, dtype)
        case "cents":
            return pa.array((random.integers(-1000, 10**7, rows) / 100).astype(dtype))
        case "positive":
            values = random.uniform(1, 1000, rows)
        case "negative":
            values = -random.lognormal(5, 1, rows)
        case "tiny":
            values = random.uniform(random.choice([-2, 0]), 2, rows) * float(limits.tiny)
        case "huge":
            top = float(limits.max) / random.choice([1, 1e4])
            values = random.uniform(random.choice([-1, 0]), 1, rows) * top
        case "any":
            exponents = random.integers(limits.minexp - limits.nmant, limits.maxexp, rows)
            values = np.ldexp(random.uniform(-1, 1, rows), exponents)
        case _:
            odd = [np.nan, np.inf, -np.inf, -0.0, 0.0, limits.smallest_subnormal, limits.min]
            is_odd = random.random(rows) < random.choice([0.002, 0.05, 0.6])
            chosen = random.choice(random.choice(odd, 2), rows)
            return pa.array(np.where(is_odd, chosen, random.normal(20, 10, rows)).astype(dtype))
    return with_extreme_low_bits(random, values.astype(dtype))


def wide_columns(random, rows):
    cents = pa.array(random.integers(random.choice([-(10**7), 90_000]), 10**7, rows))
    nullable = [
        ("k", "key", pa.array(random.integers(random.choice([2, 5, 40]), size=rows))),
        ("word", "key", texts(random, rows, few=True)),
        *((n, "integer", wide_integers(random, rows, n)) for n in ("int32", "int64", "uint64")),
        ("price", "decimal", cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2))),
        ("decimal34", "decimal", decimals(random, rows, 34)),
        ("x", "real", wide_reals(random, rows, np.float64)),
        ("y", "real", wide_reals(random, rows, np.float64)),
        ("float32", "real", wide_reals(random, rows, np.float32)),
        ("stamp", "timestamp", timestamps(random, rows, "us")),
    ]
    return [
        Column("digit", "integer", pa.array(random.integers(10, size=rows))),
        *(Column(name, kind, with_nulls(random, values)) for name, kind, values in nullable),
    ]


def ordinary_columns(random, rows):
    """Values that a small sample can bound, under a key of which a few values hold most rows."""
    k = np.minimum(random.zipf(random.choice([1.8, 2.5]), rows), random.choice([6, 40, 500]))
    digit = random.integers(10, size=rows)
    cents = pa.array(random.integers(90_000, 10**7, rows) + 10**5 * digit)
    outliers = np.where(random.random(rows) < random.choice([0, 1e-5, 1e-3]), 1000, 1)
    stamps = np.sort(random.integers(10**15, 10**15 + 10**14, rows))
    columns = [
        ("k", "key", pa.array(k)),
        ("word", "key", pa.array(["ash", "elm", "oak"]).take(random.integers(3, size=rows))),
        ("digit", "integer", pa.array(digit)),
        ("int32", "integer", pa.array(random.integers(1, 50, rows) * outliers + k % 7, pa.int32())),
        ("int64", "integer", pa.array(np.arange(rows) // 3 * 1_000_003)),
        ("price", "decimal", cents.cast(pa.decimal128(19, 0)).view(pa.decimal128(15, 2))),
        ("x", "real", pa.array(random.lognormal(3, random.choice([0.3, 1]), rows))),
        ("y", "real", pa.array(random.normal(random.choice([-50, 5, 500]), 10, rows) + digit)),
        ("stamp", "timestamp", pa.array(stamps, pa.timestamp("us"))),
    ]
    return [
        Column(name, kind, with_nulls(random, values, random.choice([0, 0, 0.001, 0.2])))
        for name, kind, values in columns
    ]


@dataclass
class Measure:
    sql: str
    # SQL for how far rounding may take DuckDB's own answer from the truth.
    rounding: str = "0"


class BoundsGenerator(QueryGenerator):
    def __init__(self, random, columns):
        super().__init__(random, [column for column in columns if column.kind != "key"])

    def condition(self, depth=2):
        if self.chance(0.3):
            return super().condition(depth)
        column = self.column(*NUMBERS)
        name, a, b = column.name, self.literal(column), self.literal(column)
        return self.pick(
            f"({name} {self.pick('<', '<=', '>', '>=')} {a})",
            f"({name} BETWEEN least({a}, {b}) AND greatest({a}, {b}))",
            f"(digit < {self.pick(1, 5, 9)})",
        )

    def bucket(self):
        """Takes the place of functions that need the low bits, with ones that do not."""
        a, b = self.column(*NUMBERS).name, self.column(*NUMBERS).name
        return self.pick(
            f"(-{a})",
            f"({a} / {b})",
            f"{a}::{self.pick('FLOAT', 'BIGINT', 'DECIMAL(30, 1)')}",
            f"TRY_CAST({a} AS INTEGER)",
            f"{self.pick('floor', 'round', 'sign')}({a})",
            f"sqrt(abs({a}::DOUBLE))",
            f"CASE WHEN {a} > {b} THEN {a} ELSE -1 END",
            super().bucket,
        )

    def exact_measure(self):
        """No rounding touches it, so it can decide which groups are listed."""
        argument = self.number()
        return self.filtered(
            self.pick(
                "count(*)",
                f"count({argument})",
                f"count(DISTINCT {argument})",
                f"sum({self.column('integer', 'decimal').name})",
                f"{self.pick('min', 'max')}({argument})",
                lambda: self.discrete_quantile(argument),
            )
        )

    def measure(self):
        if self.chance(0.35):
            return Measure(self.exact_measure())
        if self.chance(0.05):
            return Measure(self.filtered(f"{self.pick('min', 'max', 'median')}(stamp)"))
        x, where = self.number(), self.filtered("")
        size = f"CASE WHEN isfinite(({x})::DOUBLE) THEN abs(({x})::DOUBLE) END"
        total, most, count = f"sum({size}){where}", f"max({size}){where}", f"count({x}){where}"
        drift = f"{total} * greatest(1e-12, {count} * 2e-16)"
        match self.pick("sum", "sum", "avg", "avg", "quantile", "quantile", "spread"):
            case "sum":
                factor = self.pick("", "", "", " / (count(*) + 1)")
                call = f"sum({x}){where}{factor}"
                rounding = f"CASE typeof({call}) WHEN 'DOUBLE' THEN {drift}{factor} END"
                return Measure(call, rounding)
            case "avg":
                return Measure(f"avg({x}){where}", f"{drift} / {count}")
            case "quantile":
                template = self.pick("median({})", f"quantile_cont({{}}, {self.pick(*FRACTIONS)})")
                call, real = (template.format(each) + where for each in (x, f"({x})::DOUBLE"))
                # DuckDB takes a DECIMAL(18) through a double, and a FLOAT infinity to NaN.
                return Measure(
                    call,
                    f"CASE WHEN isnan({call}::DOUBLE) AND NOT isnan({real}) THEN 'inf'::DOUBLE "
                    f"WHEN typeof({call}) LIKE 'DECIMAL(18%' THEN {most} * 1e-15 "
                    f"WHEN NOT isfinite({real}) THEN 0 "
                    f"WHEN typeof({call}) = 'FLOAT' THEN abs({real}) * 1.2e-7 + 1.5e-45 "
                    f"ELSE abs({real}) * 3e-16 + 5e-324 END",
                )
        spread = self.pick(*SPREADS)
        squares = f"({most} * {most} * {count} * 4 / {count} * 1e-14 + 1e-300)"
        return Measure(f"{spread}({x}){where}", squares if "var" in spread else f"sqrt{squares}")

    def keys(self):
        return self.pick([], [], [], ["k"], ["k"], ["word"], ["k", "digit"], [self.condition(0)])

    def query(self):
        keys = self.keys()
        measures = [self.measure() for _ in range(self.pick(1, 1, 1, 2, 3))]
        positions = ", ".join(str(i + 1) for i in range(len(keys)))
        source = f" FROM t{self.where()}" + (f" GROUP BY {positions}" if keys else "")
        choice = ""
        if self.chance(0.15):
            threshold = self.pick(0, 20, 500, lambda: self.literal(self.column(*NUMBERS)))
            choice += f" HAVING {self.exact_measure()} {self.pick('<', '>=')} {threshold}"
        if keys and self.chance(0.25):
            measures.append(Measure(self.exact_measure()))
            choice += self.order_by([str(len(keys) + len(measures)), *positions.split(", ")])
            choice += f" LIMIT {self.pick(1, 3)}{self.pick('', '', ' OFFSET 1')}"
        items = keys + [measure.sql for measure in measures]
        roundings = [f"coalesce({measure.rounding}, 0)::DOUBLE" for measure in measures]
        return grouped(items, len(keys), source, choice, roundings=roundings)


class OrdinaryGenerator(BoundsGenerator):
    """Mostly queries that samples and indexes can serve, for `ordinary_columns`."""

    def number(self):
        return super().number() if self.chance(0.5) else self.column(*NUMBERS).name

    def condition(self, depth=2):
        if self.chance(0.2):
            a, b = self.pick(1, 2, 5, 30), self.pick(3, 6, 40)
            return self.pick(f"(k = {a})", f"(k IN ({a}, {b}))", f"(k > {b})", "(word = 'elm')")
        if depth == 2 and self.chance(0.25):
            # No value of these columns lies within the rounding of their averages.
            name, where = self.pick("x", "y", "price"), self.pick("", " WHERE digit < 7")
            value = self.pick(f"avg({name})", f"median({name})", f"avg({name}) + stddev({name})")
            return f"({name} {self.pick('<', '>=')} (SELECT {value} FROM t{where}))"
        return super().condition(depth)

    def keys(self):
        return self.pick(super().keys, super().keys, ["k"], ["digit"], ["word", "year(stamp)"])
