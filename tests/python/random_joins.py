"""Random tables that share keys, and random joins of them."""

import numpy as np
import pyarrow as pa
from random_queries import Query, grouped

KEYS = ("dense", "sparse", "wide", "word", "day", "real", "money")
VALUES = ("n", "x", "tag", "note", "flag")


def _masked(random, values, share):
    values = pa.array(values)
    nulls = random.random(len(values)) < share
    return values.take(pa.array(np.arange(len(values)), mask=nulls))


def random_table(random, rows, keys, *, unique):
    """Each key column spells the same numbers in its own way, and has NULLs of its own."""
    if unique:
        span = rows + int(random.choice([0, 0, rows // 3]))
        numbers = random.permutation(span)[:rows]
    else:
        numbers = np.minimum(random.zipf(1.2, rows) - 1, random.integers(keys + 1, size=rows))
        numbers = np.where(random.random(rows) < 0.9, random.integers(keys + 1, size=rows), numbers)
    if random.random() < 0.5:
        numbers = np.sort(numbers)
    integers = pa.array(numbers, pa.int64())
    columns = {
        "dense": integers.cast(random.choice(["int32", "int64", "uint64"])),
        "sparse": numbers * 7 - 100,
        "wide": numbers * 1_000_000_007_000 - 2**61,
        "word": integers.cast(pa.string()),
        "day": integers.cast(pa.int32()).cast(pa.date32()),
        "real": np.where(
            numbers == 1, np.nan, numbers / 7 * random.choice([1, -1]) ** (numbers == 0)
        ),
        "money": integers.cast(pa.decimal128(random.choice([22, 30]), random.choice([0, 2]))),
        "high": numbers // 10,
        "low": numbers % 10,
        "other": random.integers(keys + 1, size=rows),
        "n": random.integers(-5, 20, rows) + numbers // 50,
        "x": random.normal(size=rows)
        if random.random() < 0.5
        else random.integers(99, size=rows) / 4,
        "tag": pa.array(["", "a", "b", "é"]).take(random.integers(4, size=rows)),
        "note": pa.array(random.integers(10**9, size=rows)).cast(pa.string()),
        "flag": random.random(rows) < 0.5,
    }
    shares = [0, 0, 0, 0, 0.1, 0.1, 0.9, 1]
    return pa.table(
        {
            name: _masked(random, values, random.choice(shares[: 6 if name in KEYS else 8]))
            for name, values in columns.items()
        }
    )


def random_schema(random, rows):
    """A fact table, dimensions of several sizes, and a table whose keys repeat."""
    keys = max(min(rows // 3, 9000), 2)
    return {
        "fact": random_table(random, rows, keys, unique=False),
        "dim": random_table(random, keys, keys, unique=True),
        "mini": random_table(random, int(random.choice([0, 1, 2, 30])), keys, unique=True),
        "multi": random_table(random, min(keys * 2, 600), keys, unique=False),
    }


def _spelled(alias, column):
    """The column's value, by a way that Circa cannot tell is safe from errors."""
    return f"({alias}.{column} || substr({alias}.note, 20))::BIGINT"


class JoinGenerator:
    def __init__(self, random):
        self.random = random

    def condition(self, alias):
        return self.random.choice(
            [
                f"{alias}.n > {self.random.randint(0, 15)}",
                f"{alias}.tag = 'a'",
                f"{alias}.tag IS NULL",
                f"{alias}.note LIKE '%7%'",
                f"{alias}.x < 0.5",
                f"coalesce({alias}.flag, true)",
                f"{alias}.dense IS NOT NULL",
                f"({alias}.n < 3 OR {alias}.note < '5')",
            ]
        )

    def equality(self, alias, others):
        other, key = self.random.choice(others), self.random.choice(KEYS)
        return self.random.choice(
            [
                *[f"{other}.{key} = {alias}.{key}"] * 4,
                f"{alias}.dense = {other}.other",
                f"{alias}.dense = {other}.other",
                f"{alias}.dense = coalesce({other}.other, 0) + 1",
                f"{alias}.dense = {_spelled(other, 'other')}",
                f"{_spelled(alias, 'dense')} = {other}.other",
                f"{alias}.high = {other}.high AND {alias}.low = {self.random.choice(others)}.low",
                f"{alias}.word = {other}.word AND {alias}.low = {other}.low",
            ]
        )

    def on(self, alias, others):
        terms = [self.equality(alias, others)]
        if self.random.random() < 0.3:
            terms.append(self.condition(alias))
        if self.random.random() < 0.2:
            terms.append(self.condition(self.random.choice(others)))
        if self.random.random() < 0.25:
            other = self.random.choice(others)
            least = self.random.choice([f"{other}.n", f"{other}.n", _spelled(other, "n")])
            terms.append(f"{alias}.n >= {least}")
        return " AND ".join(terms)

    def mark(self, aliases):
        table = self.random.choice(["dim", "mini", "multi", "fact"])
        negation = self.random.choice(["", "NOT "])
        if self.random.random() < 0.5:
            on = self.on("m", aliases)
            return f"{negation}EXISTS (SELECT 1 FROM {table} m WHERE {on})"
        key = self.random.choice(KEYS)
        where = f" WHERE {self.condition('m')}" if self.random.random() < 0.6 else ""
        return (
            f"{self.random.choice(aliases)}.{key} {negation}IN (SELECT {key} FROM {table} m{where})"
        )

    def source(self, table):
        if table == "fact" or self.random.random() < 0.85:
            return table
        ending = self.random.choice(["", " ORDER BY ALL LIMIT 500"])
        return f"(SELECT * FROM {table} s WHERE {self.condition('s')}{ending})"

    def tables(self):
        names = self.random.choices(["dim", "dim", "mini"], k=self.random.randint(0, 3))
        names += ["multi"] * (self.random.random() < 0.3)
        self.random.shuffle(names)
        names.insert(self.random.choice([0, 0, 0, min(1, len(names))]), "fact")
        aliases, text = ["t0"], f"{self.source(names[0])} t0"
        for name in names[1:]:
            alias, kind = f"t{len(aliases)}", self.random.choice(["JOIN", "JOIN", "LEFT JOIN"])
            on = self.on(alias, aliases)
            text += f" {kind} {self.source(name)} {alias} ON {on}"
            aliases.append(alias)
        return aliases, text

    def query(self):
        aliases, tables = self.tables()

        def column(names=VALUES + KEYS):
            return f"{self.random.choice(aliases)}.{self.random.choice(names)}"

        conditions = [
            self.condition(self.random.choice(aliases)) for _ in range(self.random.randint(0, 2))
        ]
        if self.random.random() < 0.15:  # which an index can bound
            conditions.append(f"t0.dense IN ({self.random.randint(0, 9)}, 11)")
        if len(aliases) == 1 or self.random.random() < 0.3:
            conditions.append(self.mark(aliases))
        where = (
            " WHERE " + self.random.choice([" AND ", " OR "]).join(conditions) if conditions else ""
        )
        plain = tuple(name for name in VALUES + KEYS if name != "real")
        if self.random.random() < 0.2:
            outputs = [column(plain) for _ in range(3)] + [f"coalesce({column(['note'])}, '-')"]
            names = ", ".join(f"{output} AS c{i}" for i, output in enumerate(outputs))
            return Query(f"SELECT {names} FROM {tables}{where}")
        keys = [column(plain) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        if self.random.random() < 0.2:
            alias = self.random.choice(aliases)
            keys += [f"{alias}.dense", f"{alias}.note", f"{alias}.tag", column(plain)]
        aggregates = [
            "count(*)",
            f"count({column()})",
            f"count(DISTINCT {column()})",
            f"{self.random.choice(['min', 'max'])}({column(plain)})",
            f"sum({column(['n'])} * {column(['n', 'low'])})",
            f"sum({column(['n', 'money'])})",
            f"count(*) FILTER (WHERE {self.condition(self.random.choice(aliases))})",
            f"avg({column(['x'])})",
            f"median({column(['n'])})",
        ]
        outputs = keys + self.random.sample(aggregates, self.random.randint(1, 3))
        items = [f"{output} AS c{i}" for i, output in enumerate(outputs)]
        return grouped(items, len(keys), f" FROM {tables}{where}{' GROUP BY ALL' if keys else ''}")


def through_join(random, rows):
    """Tables `fact` and `dim`, and a WITH whose table t is their key join: some of the rows."""
    reached = np.flatnonzero(random.random(len(rows)) < 0.6)
    tables = {
        "dim": rows.append_column("number", pa.array(np.arange(len(rows)))),
        "fact": pa.table({"ref": np.r_[reached, -np.arange(1, len(rows) // 2 + 3)]}),
    }
    columns = ", ".join(f'"{name}"' for name in rows.column_names)
    return tables, f"WITH t AS (SELECT {columns} FROM fact JOIN dim ON ref = number) "
