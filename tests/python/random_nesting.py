"""Random nests of joins, derived tables and subqueries, and the tiny tables that they read."""

import itertools

import pyarrow as pa
from random_queries import Query


class NestingGenerator:
    """Every table, stored or derived, has the whole numbers a and b."""

    def __init__(self, random):
        self.random = random
        self.aliases = (f"x{number}" for number in itertools.count())

    def query(self):
        return Query(self.select(3))

    def pick(self, *choices):
        return self.random.choice(choices)

    def column(self, tables):
        return f"{self.pick(*tables)}.{self.pick('a', 'b')}"

    def value(self, tables):
        column = self.column(tables)
        return self.pick(column, column, column, f"{column} + 1", f"coalesce({column}, 2)", "1")

    def condition(self, tables, depth, outer=()):
        left = self.column(outer or tables)
        kind = self.pick("=", "=", "<", *(["or", "exists", "in", "scalar"] if depth else []))
        if kind == "or":
            sides = (self.condition(tables, depth - 1, outer) for _ in range(2))
            return f"{self.pick('', 'NOT ')}({self.pick(' OR ', ' AND ').join(sides)})"
        if kind == "scalar":
            return f"{left} < (SELECT max(a) FROM ({self.select(depth - 1)}))"
        if kind in ("exists", "in"):
            source, inner = self.source(depth - 1)
            where = self.condition(inner, depth - 1, self.pick((), tables))
            test = f"{self.pick('', 'NOT')} {kind}"
            select = f"(SELECT {self.value(inner)} FROM {source} WHERE {where})"
            return f"({left if kind == 'in' else ''} {test} {select})"
        return f"{left} {kind} {self.value(tables)}"

    def source(self, depth):
        kind = self.pick("table", *(["select", "join", "join"] if depth else []))
        if kind != "join":
            alias = next(self.aliases)
            table = self.pick("t", "u") if kind == "table" else f"({self.select(depth - 1)})"
            return f"{table} {alias}", [alias]
        (left, lefts), (right, rights) = self.source(depth - 1), self.source(depth - 1)
        join = self.pick("INNER", "LEFT", "RIGHT", "SEMI", "ANTI")
        on = f"{self.value(lefts)} = {self.column(rights)}"
        on += self.pick("", f" AND {self.condition(self.pick(lefts, rights), depth - 1)}")
        visible = lefts if join in ("SEMI", "ANTI") else lefts + rights
        return f"({left} {join} JOIN {right} ON {on})", visible

    def select(self, depth):
        source, tables = self.source(depth)
        source += self.pick("", f" WHERE {self.condition(tables, depth)}")
        a, b = self.value(tables), self.value(tables)
        return self.pick(
            f"SELECT {a} a, {b} b FROM {source}",
            f"SELECT {a} a, ({self.condition(tables, depth)})::BIGINT b FROM {source}",
            f"SELECT DISTINCT {a} a, {b} b FROM {source}",
            f"SELECT {a} a, count({self.pick('', 'DISTINCT ')}{b}) b FROM {source} GROUP BY 1",
            f"SELECT {a} a, {b} b FROM {source} ORDER BY ALL LIMIT 3 OFFSET {self.pick(0, 1)}",
        )


TABLES = {
    "t": pa.table({"a": [1, 2, 2, 3, None], "b": [1, None, 3, 0, 2]}),
    "u": pa.table({"a": [1, 2, 4], "b": [2, 2, None]}),
}
