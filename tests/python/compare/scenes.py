"""A scene is the seeded life of one database: loads, declarations, deletes, and queries between."""

import random
from dataclasses import dataclass, field, replace

import numpy as np
from random_bounds import BoundsGenerator, OrdinaryGenerator, ordinary_columns, wide_columns
from random_joins import KEYS, JoinGenerator, random_schema, through_join
from random_nesting import TABLES, NestingGenerator
from random_queries import Query, QueryGenerator
from random_reports import random_report, report_table
from random_tables import random_columns, random_parts, table_of
from random_upkeep import (
    SYNOPSES,
    SynopsisGenerator,
    random_cube,
    random_placement,
    random_sample,
    random_synopses,
)

from compare.probes import Probe, ProbeGenerator

ZONES = ["UTC", "UTC", "America/New_York", "Asia/Kathmandu"]


@dataclass
class Change:
    method: str
    arguments: tuple = ()
    options: dict = field(default_factory=dict)
    # A random declaration may not suit the table.
    may_fail: bool = False


@dataclass
class Question:
    query: Query
    probes: list[Probe]
    after: str  # the last kind of change to the rows


class Scene:
    """`steps` follow from the name, which is `suite:rows:queries:seed`."""

    def __init__(self, name):
        suite, *numbers = name.split(":")
        self.name, self.suite = name, suite
        self.rows, self.queries, seed = map(int, numbers)
        self.draw = random.Random(name)
        self.random = np.random.default_rng([seed, self.rows])
        self.probes = ProbeGenerator(self.draw, self.rows)
        # With a stream of its own, so that these change no other choice of a scene.
        self.spellings = ProbeGenerator(random.Random(f"{name} spelled"), self.rows)
        self.zone = self.draw.choice(ZONES)
        # DuckDB's optimiser drops work that would overflow, and now and then gets an answer wrong.
        self.needs_optimizer = False
        self.steps = [Change("sql", (f"SET TimeZone = '{self.zone}'",))]
        self.after = "load"
        SUITES[suite](self)

    def load(self, tables, declarations=()):
        """Each declaration comes before the appends or after them."""
        parts = {name: random_parts(self.random, table) for name, table in tables.items()}
        seed = {"seed": self.draw.randrange(1000)}
        loads = [Change("load", (name, each[0]), seed) for name, each in parts.items()]
        later = [Change("append", (name, p), seed) for name in parts for p in parts[name][1:]]
        self.after = "append" if later else "load"
        for declaration in declarations:
            place = self.draw.choice([0, len(later)])
            later.insert(place, Change("sql", (declaration,), may_fail=True))
        self.steps += loads + later
        self.reopen()

    def reopen(self):
        if self.draw.random() < 0.5:
            self.steps += [Change("reopen"), self.steps[0]]

    def change(self, name, table, condition):
        """Deletes some rows, appends some again, or both as one change."""
        rows = table.slice(self.draw.randint(0, len(table)), self.draw.choice([1, len(table) // 4]))
        self.after, change = self.draw.choice(
            [
                ("delete", Change("sql", (f"DELETE FROM {name} WHERE {condition}",))),
                ("delete", Change("replace_where", (name, condition, rows))),
                ("append", Change("append", (name, rows))),
            ]
        )
        self.steps.append(change)
        self.reopen()

    def ask(self, query, *probes):
        """Each query is also asked with parameters, with approx_ names, or on shards."""
        other = self.spellings
        has_windows = " OVER " in query.sql  # which take no approx_ names
        make = other.random.choice(
            [other.parameters, other.shards] + [other.approx] * (not has_windows)
        )
        self.steps.append(Question(query, [*probes, make()], self.after))

    def halves(self, change):
        """Counts the queries, and calls `change` half way."""
        for number in range(self.queries):
            if number == self.queries // 2:
                change()
            yield number


def types(scene):
    """Every type, function and clause."""
    columns = random_columns(scene.random, scene.rows, 20 if scene.rows < 100_000 else 6)
    table, generator = table_of(columns), QueryGenerator(scene.draw, columns)
    plan, sample = random_sample(scene.draw, columns)
    indexes = [f"CREATE INDEX ON t ({column.name})" for column in scene.draw.sample(columns, 2)]
    scene.load({"t": table}, [sample, *indexes])
    probes = scene.probes

    def delete():  # and appends nothing, since `id` has to stay unique
        condition = f"{generator.condition(1)} AND id % 3 > 0"
        scene.steps.append(Change("sql", (f"DELETE FROM t WHERE {condition}",)))
        scene.after = "delete"

    for _ in scene.halves(delete):
        more = [probes.limit(), probes.error(), scene.draw.choice([probes.sure, probes.stream])()]
        if scene.rows >= 5000:
            more += [probes.limit(), probes.limit(), probes.error(), probes.method()]
            more += [probes.forced(plan, "index seek")]
        scene.ask(generator.query(), probes.exact(), *more)


def wide(scene):
    """Wide columns with awkward values, for the dials of bits and of the medium."""
    columns = wide_columns(scene.random, scene.rows)
    table, generator = table_of(columns), BoundsGenerator(scene.draw, columns)
    plan, sample = random_sample(scene.draw, columns)
    scene.load({"t": table}, [sample])
    probes = scene.probes
    for number in scene.halves(lambda: scene.change("t", table, "digit = 3")):
        more = [probes.error(), probes.forced(plan), probes.method()] * (scene.rows > 10_000)
        more += [probes.limit(), probes.limit(), probes.error()] * (scene.rows > 1000)
        if number % 10 == 5:
            scene.steps.append(Change("place", ("t",), random_placement(scene.draw, columns)))
        if number % 10 >= 5:
            more += [probes.placed(), probes.placed()]
        scene.ask(generator.query(), probes.sure(), probes.sure(), probes.limit(), *more)
        if number % 10 == 9:
            scene.steps.append(Change("unplace", ("t",), may_fail=True))


def joined(scene):
    """The wide columns, in the dimension of a key join."""
    columns = wide_columns(scene.random, scene.rows)
    tables, start = through_join(scene.random, table_of(columns))
    scene.load(tables)
    generator, probes = BoundsGenerator(scene.draw, columns), scene.probes
    for _ in scene.halves(lambda: scene.change("fact", tables["fact"], "ref % 5 = 1")):
        query = generator.query()
        query = replace(query, sql=start + query.sql, groups_sql=start + query.groups_sql)
        scene.ask(query, probes.exact(), probes.sure(), probes.limit(), probes.error())


def ordinary(scene):
    """Values on which samples meet their budgets, with subqueries, a stored sample and an index."""
    columns = ordinary_columns(scene.random, scene.rows)
    table, generator = table_of(columns), OrdinaryGenerator(scene.draw, columns)
    plan, sample = random_sample(scene.draw, columns)
    scene.load({"t": table}, [sample, "CREATE INDEX ON t (k)"])
    probes = scene.probes
    condition = scene.draw.choice(["k = 1 AND digit < 8", f"int64 > {scene.rows * 300_000}"])
    for _ in scene.halves(lambda: scene.change("t", table, condition)):
        query = generator.query()
        makers = [probes.exact, probes.sure, probes.stream, probes.method]
        makers += [probes.error] * 5 + [probes.limit] * 4
        plans = [plan, plan, "rare values", "top planes of row sample"]
        plans += ["minimum values"] * ("DISTINCT" in query.sql)
        scene.ask(query, *(make() for make in makers), *map(probes.forced, plans))


def joins(scene):
    tables, generator = random_schema(scene.random, scene.rows), JoinGenerator(scene.draw)
    scene.needs_optimizer = True
    keys = ["dense", scene.draw.choice(KEYS), "high, low"]
    scene.load(tables, [f"CREATE INDEX ON {name} ({key})" for name in tables for key in keys])
    probes = scene.probes

    def change():
        for name in scene.draw.sample(list(tables), 2):
            # A dimension's keys then repeat, and the joins of it become many-to-many.
            scene.change(name, tables[name], generator.condition(name))

    for _ in scene.halves(change):
        more = [probes.error(), probes.limit(), probes.limit(), probes.forced("index seek")]
        more += [probes.forced("random walks"), probes.forced("random walks")]
        scene.ask(generator.query(), probes.exact(), *more)


def nesting(scene):
    scene.needs_optimizer = True
    scene.load(TABLES)
    generator = NestingGenerator(scene.draw)
    for _ in range(scene.queries):
        scene.ask(generator.query(), scene.probes.exact())


def reports(scene):
    table, probes = report_table(scene.rows, scene.draw.randrange(10**6)), scene.probes
    scene.needs_optimizer = True
    cube = ["CREATE SYNOPSIS cube ON t (a, word, day, f) USING cube SUM (x, price)"]
    scene.load({"t": table}, cube * (scene.draw.random() < 0.3))
    is_small = scene.rows < 5000
    for _ in scene.halves(lambda: scene.change("t", table, "wide < 40")):
        query = random_report(scene.draw.randrange(10**9), repeats=is_small)
        makers = [probes.error, probes.error, probes.limit, probes.limit, probes.limit]
        makers += [scene.draw.choice([probes.stream, probes.sure])]
        scene.ask(query, probes.exact(), *(make() for make in makers if not is_small))


def synopses(scene):
    """All synopses of one column of any type, and then a cube of three."""
    number, *others = random_columns(scene.random, scene.rows, 20)
    whole = next(column for column in others if column.kind == "integer")
    columns = [whole, *scene.draw.sample([each for each in others if each is not whole], 2)]
    table, probes = table_of([number, *columns]), scene.probes
    scene.load({"t": table}, random_synopses(scene.draw, columns[1]))
    generator = SynopsisGenerator(scene.draw, [columns[1]])
    for _ in scene.halves(lambda: scene.change("t", table, "id % 7 = 1")):
        scene.ask(generator.query(), *(probes.synopsis(*SYNOPSES) for _ in range(8)))
    scene.steps.append(Change("sql", (random_cube(scene.draw, columns),), may_fail=True))
    generator = QueryGenerator(scene.draw, columns)
    for _ in scene.halves(lambda: scene.change("t", table, "id % 7 = 2")):
        scene.ask(generator.aggregation(), probes.exact())


SUITES = {
    each.__name__: each
    for each in (types, wide, joined, ordinary, joins, nesting, reports, synopses)
}

# The suite, rows and queries of each scene of a round. The sizes lie around the ends of a block
# and of a segment, and just above those from which samples, planes and rare values are read.
ROUND = [
    *(f"types:{size}" for size in ("0:10", "1:20", "37:60", "512:40", "513:60", "5000:80")),
    *(f"wide:{size}" for size in ("2:20", "9:30", "60:30", "511:30", "1500:40", "6000:40")),
    *(f"joins:{size}" for size in ("1:20", "40:60", "3000:60", "30000:14")),
    *(f"synopses:{rows}:25" for rows in (5, 700, 700, 3000, 3000, 20_000)),
    "joined:700:20",
    "joined:9000:20",
    "nesting:5:100",
    "reports:700:60",
    "wide:20000:30",
    "types:70000:24",
    "reports:70000:12",
    "ordinary:20000:50",
    "ordinary:70000:40",
]
# Each round ends with the next of these.
LARGE = ["ordinary:550000:20", "wide:270000:20", "ordinary:550000:20", "types:1100000:6"]


def scene_names(seed):
    """Without end. Round `n` of one seed is the first round of that seed plus `n`."""
    while True:
        for number, scene in enumerate([*ROUND, LARGE[seed % len(LARGE)]]):
            yield f"{scene}:{seed * 100 + number}"
        seed += 1
