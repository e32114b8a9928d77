"""Random things to keep beside a table: samples, indexes, synopses and placements."""

from pathlib import Path

from random_queries import NUMBERS, QueryGenerator, grouped

SYNOPSES = ["kll", "equi_width", "equi_depth", "v_optimal", "wavelet", "grid", "count_min"]
SYNOPSES += ["count_sketch", "frequent_items", "kmv"]
DEVICES = [
    {"threshold": 0.06},
    {"threshold": 0.125, "mapping": "striped"},
    {"threshold": 0.125, "age": 1e9},
    {"device": "worn-blocks", "wear": 1.8},
    {"device": "dram", "refresh": 20},
    {"device": "enerj", "level": "aggressive"},
    {"device": Path(__file__).parents[2] / "examples" / "lopsided.toml"},
    {"drop": True},
]


def random_sample(draw, columns):
    """The plan that reads it, and its declaration."""
    keys = [column.name for column in columns if column.kind == "key"]
    names = keys or [column.name for column in columns]
    strata = f" STRATIFIED BY {', '.join(draw.sample(names, draw.choice([1, 1, 2])))}"
    bias = f" BIASED BY {draw.choice([each.name for each in columns if each.kind in NUMBERS])}"
    size = draw.choice(["5%", "20%", "20%", "8000 ROWS"])
    clauses = draw.choice([strata, strata, bias, strata + bias])
    return "sample s", f"CREATE SAMPLE s ON t{clauses} WITH SIZE {size}"


def random_cube(draw, columns):
    numbers = [column.name for column in columns if column.kind in NUMBERS]
    summed = ", ".join(numbers[: draw.choice([1, 3])])
    return (
        f"CREATE SYNOPSIS cube ON t ({', '.join(column.name for column in columns)}) USING cube"
        + (f" SUM ({summed})" if summed else "")
    )


def random_synopses(draw, column):
    """One of each kind, named after it. The column's type rules some of them out."""
    return [
        f"CREATE SYNOPSIS {kind} ON t ({column.name}) USING {kind} "
        f"WITH SIZE {draw.choice([32, 32, 512])} SEED {draw.randrange(1000)}"
        for kind in SYNOPSES
    ]


def random_placement(draw, columns):
    layout = draw.choice(["planes", "planes", "raw"])
    names = [each.name for each in columns if each.kind in NUMBERS and each.name != "decimal34"]
    names = [name for name in names if (name, layout) != ("uint64", "raw")]
    chosen = draw.sample(names, draw.randint(3, len(names)))
    return {
        "columns": {name: draw.choice([0, 1, 3, 8, 13, 20, 40]) for name in chosen},
        "layout": layout,
        "format": draw.choice([None, None, None, "f32", "bf16", "e4m3"]),
        "seed": draw.randrange(1000),
        **draw.choice(DEVICES),
    }


class SynopsisGenerator(QueryGenerator):
    """The queries that synopses of its one column can answer."""

    def number(self):
        (column,) = self.columns
        return column.name if column.kind in NUMBERS else "id"

    def query(self):
        (column,) = self.columns
        x = column.name
        if self.chance(0.1):
            choice = self.pick(" ORDER BY 2 DESC, 1 LIMIT 2", " HAVING count(*) > 200")
            return grouped([x, "count(*)"], 1, " FROM t GROUP BY 1", choice)
        if self.chance(0.2):
            quantile = self.pick(self.continuous_quantile, self.discrete_quantile(x))
            return grouped([self.pick(f"count(DISTINCT {x})", quantile)], 0, " FROM t")
        totals = ["count(*)", f"count({x})"] + [f"sum({x})", f"avg({x})"] * (column.kind in NUMBERS)
        return grouped([self.pick(*totals)], 0, f" FROM t WHERE {self.condition(1)}")
