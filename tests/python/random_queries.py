"""Seeded queries over the tables of random_tables.py, each of which has one right answer."""

import math
from dataclasses import dataclass

import pyarrow as pa

NUMBERS = ("integer", "decimal", "real")
CALENDAR = ("date", "timestamp", "instant")
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
SPREADS = ["var_samp", "var_pop", "variance", "stddev", "stddev_samp", "stddev_pop"]
FRACTIONS = ["0", "1", "0.5", "0.25", "0.1", "0.07", "0.9", "0.999", "1e-3", "1 / 3"]
LITERAL_TYPES = {"date": "DATE", "time": "TIME", "timestamp": "", "instant": "TIMESTAMPTZ"}


@dataclass
class Query:
    sql: str
    ordered: bool = False
    # For an aggregation whose first `keys` columns tell its rows apart, `groups_sql` gives every
    # group, also those that HAVING or LIMIT drop: the query's columns, and then the group's rows.
    keys: int = 0
    groups_sql: str | None = None
    drops_groups: bool = False
    # Whether there follows, for each value, how far rounding may take DuckDB from the truth.
    has_roundings: bool = False
    # A report's HAVING comes before its windows, so `groups_sql` has to keep it.
    is_report: bool = False


def grouped(items, keys, source, choice="", *, ordered=False, roundings=()):
    """`source` runs from FROM to GROUP BY, and `choice` is the rest."""
    groups_sql = f"SELECT {', '.join([*items, 'count(*)', *roundings])}{source}"
    sql = f"SELECT {', '.join(items)}{source}{choice}"
    return Query(sql, ordered, keys, groups_sql, bool(choice), bool(roundings))


class QueryGenerator:
    def __init__(self, random, columns):
        """`random` is a random.Random."""
        self.random = random
        self.columns = columns

    def query(self):
        return self.selection() if self.chance(0.2) else self.aggregation()

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *options):
        """One of the options, which is called if it is a function."""
        option = self.random.choice(options)
        return option() if callable(option) else option

    def column(self, *kinds):
        """A column of one of the kinds, or of any. Falls back to `id`."""
        fitting = [column for column in self.columns if not kinds or column.kind in kinds]
        return self.random.choice(fitting or self.columns[:1])

    def literal(self, column):
        """Mostly a value that the column holds."""
        if len(column.values) == 0 or self.chance(0.02):
            return "NULL"
        value = column.values[self.random.randrange(len(column.values))]
        if not value.is_valid:
            return "NULL"
        text = value.cast(pa.string()).as_py()
        if column.kind == "text":
            return "'" + text[: self.pick(None, None, 2)].replace("'", "''") + "'"
        if column.kind in LITERAL_TYPES:
            return f"{LITERAL_TYPES[column.kind]} '{text}'"
        if column.kind == "real" and not math.isfinite(value.as_py()):
            return f"'{text}'::DOUBLE"
        if column.kind == "real":
            return f"{value.as_py():.17e}" if self.chance(0.7) else f"{value.as_py():.1f}"
        if column.kind == "bool":
            return text
        return self.pick(text, text, text, f"({text} + 0.5)", "0", "-1", "300")

    def condition(self, depth=2):
        if depth > 0 and self.chance(0.4):
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick(
                f"({left} AND {right})",
                f"({left} AND {right})",
                f"({left} OR {right})",
                f"(NOT {left})",
            )
        column = self.column()
        name, op, negation = column.name, self.pick(*COMPARISONS), self.pick("", "", "NOT ")
        a, b, c = (self.literal(column) for _ in range(3))
        options = [
            *[f"{name} {op} {a}"] * 4,
            f"{a} {op} {name}",
            f"{name} {negation}BETWEEN {a} AND {b}",
            f"{name} {negation}IN ({a}, {b}, {c})",
            f"{name} IS {negation}NULL",
            f"{name} IS {negation}DISTINCT FROM {a}",
            f"{name} {op} {self.column(column.kind).name}",
            lambda: f"{self.number()} {op} {self.pick(0, 3, 100, 2.5)}",
        ]
        if column.kind == "text":
            pattern = self.pick("a%", "%b%", "%1", "_", "%-1_%", "%é%", "%")
            options += [f"{name} {negation}{self.pick('LIKE', 'ILIKE')} '{pattern}'"] * 4
        if column.kind == "bool":
            options += [name, f"{name} IS {negation}{self.pick('TRUE', 'FALSE')}"] * 2
        return f"({self.pick(*options)})"

    def number(self):
        a, b = self.column(*NUMBERS).name, self.column(*NUMBERS).name
        if self.chance(0.55):
            return a
        return self.pick(
            f"({a} {self.pick('+', '-', '*')} {b})",
            f"({a} * (1 - {b}))",
            f"({a} {self.pick('+', '-', '*', '/')} {self.pick(2, 7, 0.25, '1e3')})",
            f"abs({a})",
            f"{a}::DOUBLE",
            f"coalesce({a}, {self.pick(0, b)})",
            f"{self.pick('least', 'greatest')}({a}, {b})",
            lambda: f"CASE WHEN {self.condition(0)} THEN {a} {self.pick('', 'ELSE 0 ')}END",
            self.bucket,
        )

    def bucket(self):
        """A whole number with fewer values than its column."""
        column = self.column("integer", "text", "time", *CALENDAR)
        name = column.name
        if column.kind == "integer":
            return f"({name} {self.pick('%', '//')} {self.pick(2, 10, 100)})"
        if column.kind == "text":
            return f"length({name})"
        parts = ["hour", "minute"] if column.kind == "time" else ["year", "month", "dow", "quarter"]
        return f"extract({self.pick(*parts)} FROM {name})"

    def key(self):
        column = self.column()
        name = column.name
        options = [name, name, name, self.bucket, lambda: self.condition(0)]
        if column.kind == "text":
            options += [f"upper({name})", f"substring({name}, 1, 2)", f"coalesce({name}, 'none')"]
        if column.kind in CALENDAR:
            options += [
                f"date_trunc('{self.pick('year', 'month', 'day')}', {name})",
                f"{name}::DATE",
            ]
        if column.kind in ("real", "decimal"):
            options.append(f"floor({name})")
        return self.pick(*options)

    def filtered(self, call):
        return f"{call} FILTER (WHERE {self.condition(1)})" if self.chance(0.15) else call

    def counting_aggregate(self):
        """A number that no rounding touches, so that it can decide HAVING."""
        return self.filtered(
            self.pick(
                "count(*)",
                f"count({self.column().name})",
                lambda: f"count(DISTINCT {self.pick(self.column().name, self.number)})",
                f"sum({self.column('integer', 'decimal').name})",
                lambda: f"count_if({self.condition(0)})",
            )
        )

    def exact_aggregate(self):
        if self.chance(0.5):
            return self.counting_aggregate()
        argument = self.pick(self.column().name, self.column().name, self.number)
        if self.chance(0.3):
            return self.filtered(self.discrete_quantile(argument))
        return self.filtered(f"{self.pick('min', 'max')}({argument})")

    def discrete_quantile(self, argument):
        fraction, direction = self.pick(*FRACTIONS), self.pick("", " DESC")
        return self.pick(
            f"{self.pick('quantile', 'quantile_disc')}({argument}, {fraction})",
            f"percentile_disc({fraction}) WITHIN GROUP (ORDER BY {argument}{direction})",
        )

    def continuous_quantile(self):
        column = self.column()
        if column.kind in ("text", "bool"):
            return f"median({column.name})"
        # DuckDB takes a FLOAT infinity to NaN, and a computed DECIMAL(18) through a double.
        is_plain = column.name != "float32" and self.chance(0.6)
        argument = column.name if is_plain else f"({self.number()})::DOUBLE"
        return self.pick(
            f"median({argument})",
            f"quantile_cont({argument}, {self.pick(*FRACTIONS)})",
            f"percentile_cont({self.pick(*FRACTIONS)}) WITHIN GROUP (ORDER BY {argument})",
        )

    def spread(self):
        # These columns can lie so far from zero that DuckDB's variance has no right digit.
        argument = self.number()
        while "uint64" in argument or "decimal34" in argument:
            argument = self.number()
        return self.filtered(f"{self.pick(*SPREADS)}({argument})")

    def aggregate(self):
        return self.pick(
            self.exact_aggregate,
            self.exact_aggregate,
            lambda: self.filtered(f"sum({self.number()})"),
            lambda: self.filtered(f"{self.pick('sum', 'avg', 'mean')}({self.number()})"),
            self.spread,
            lambda: self.filtered(self.continuous_quantile()),
            lambda: f"{self.counting_aggregate()} {self.pick('+', '/')} (count(*) + 1)",
        )

    def where(self):
        return f" WHERE {self.condition()}" if self.chance(0.7) else ""

    def order_by(self, terms):
        directions = ("", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST")
        return " ORDER BY " + ", ".join(term + self.pick(*directions) for term in terms)

    def limit(self):
        return f" LIMIT {self.pick(1, 5, 10, 100, 3000)}" + self.pick("", "", " OFFSET 3")

    def selection(self):
        items = [self.pick(self.key, self.number, "*") for _ in range(self.random.randint(1, 3))]
        sql = f"SELECT {', '.join(items)} FROM t{self.where()}"
        if self.chance(0.5):
            sql += self.order_by([*(self.key() for _ in range(self.random.randint(1, 2))), "id"])
        if len(self.columns[0].values) > 100_000 or self.chance(0.5):
            sql += self.limit()
        return Query(sql, ordered=True)

    def aggregation(self):
        keys = [self.key() for _ in range(self.pick(0, 0, 1, 1, 1, 2, 3))]
        names = [f"k{i}" for i in range(len(keys))]
        items = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        if keys and self.chance(0.1):
            return Query(f"SELECT DISTINCT {', '.join(items)} FROM t{self.where()}", ordered=False)
        items += [self.aggregate() for _ in range(self.random.randint(1, 4))]
        source, choice = f" FROM t{self.where()}", ""
        if keys:
            positions = [str(i + 1) for i in range(len(keys))]
            source += " GROUP BY " + ", ".join(self.pick(keys, names, positions, ["ALL"]))
        if self.chance(0.2):
            choice += (
                f" HAVING {self.counting_aggregate()} {self.pick(*COMPARISONS)} {self.pick(1, 50)}"
            )
        ordered = bool(keys) and self.chance(0.5)
        if ordered:
            choice += self.order_by([self.exact_aggregate(), *names] if self.chance(0.5) else names)
            choice += self.limit() if self.chance(0.6) else ""
        return grouped(items, len(keys), source, choice, ordered=ordered)
