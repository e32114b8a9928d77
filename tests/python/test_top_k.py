"""approx_top_k, against lists that DuckDB makes from exact counts."""

import json

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import connect_duckdb

import circa
from bench.answers import too_many_misses
from circa.cli import main

ROWS = 1_500_000
RUNS = 30
WORDS = ["a b", "it's", "x,y", "", "NuLL", 'a"b\\', " pad", "tab\t", "[1]", "é", "=1+1", "a\nb"]


def load(tables):
    db, oracle = circa.connect(), connect_duckdb()
    db.sql("SET TimeZone = 'UTC'")
    for name, table in tables.items():
        db.load(name, table)
        oracle.register(name, table)
    return db, oracle


@pytest.fixture(scope="module")
def small():
    random = np.random.default_rng(0)
    rows = 9000

    def skewed(values):
        drawn = (random.geometric(3 / len(values), rows) - 1) % len(values)
        return pa.array(values).take(pa.array(drawn, mask=random.random(rows) < 0.3))

    columns = {
        "x": skewed(range(50)),
        "word": skewed(WORDS),
        "real": skewed([0.0, float("nan"), -0.0, 1.5, float("inf")]),
        "k": skewed(range(5)),
        "many": random.integers(1 << 50, size=rows // 2).repeat(2),
    }
    tags = {"x": np.arange(60) % 45, "tag": np.arange(60) % 7}
    return load({"t": pa.table(columns), "u": pa.table(tags)})


@pytest.fixture(scope="module")
def large():
    random = np.random.default_rng(1)
    k = random.integers(3, size=ROWS)
    shares = 1 / np.arange(1, 5001) ** 2
    columns = {
        "zipf": random.choice(len(shares), size=ROWS, p=shares / shares.sum()),
        "few": (random.choice(5, size=ROWS, p=[0.5, 0.3, 0.1, 0.05, 0.05]) + k) % 5,
        "even": np.arange(ROWS) % 10,
        "many": random.integers(400_000, size=ROWS),
        "f": random.integers(10, size=ROWS),
        "k": k,
    }
    return load({"t": pa.table(columns)})


def true_lists(oracle, x, top, source, keys="", condition="true"):
    """For each group in order, its keys, the values and their counts."""
    keys = keys and f"{keys}, "
    kept = "ORDER BY n DESC, v) FILTER (WHERE n > 0)"
    counts = f"SELECT {keys}{x} AS v, count({x}) FILTER (WHERE {condition}) AS n FROM {source}"
    return oracle.sql(
        f"SELECT {keys}(list(v {kept})[:{top}], (list(n {kept})[:{top}] "
        f"FROM ({counts} GROUP BY ALL) GROUP BY ALL ORDER BY ALL"
    )


@pytest.mark.parametrize(
    ("x", "top", "source", "keys", "condition"),
    [
        ("x", 5, "t", "", "true"),
        ("x", 999_999, "t WHERE k > 1", "", "x % 2 = 0"),
        ("x", 3, "t WHERE k > 99", "", "true"),
        ("x", 3, "t WHERE k > 99", "k", "true"),
        ("many", 4, "t", "", "true"),
        ("word", 3, "t", "k", "k <> 2"),
        ("x // 3", 2, "t", "word, k", "true"),
        ("word", 1, "t", "many", "true"),
        ("x", 2, "t", "real", "true"),
        ("k", 2, "t", "k", "true"),
        ("tag", 3, "t JOIN u USING (x)", "k", "true"),
        ("word", 3, "t LEFT JOIN u USING (x)", "tag", "true"),
        ("x", 3, "t WHERE x > (SELECT avg(x) FROM t)", "k", "true"),
        ("n", 3, "(SELECT x, count(*) // 20 AS n FROM t GROUP BY x)", "", "true"),
    ],
)
def test_exact_lists(small, x, top, source, keys, condition):
    db, oracle = small
    call = f"approx_top_k({x}, {top}) FILTER (WHERE {condition})"
    sql = f"SELECT {keys}, {call} FROM {source} GROUP BY ALL ORDER BY {keys}"
    result = db.sql(sql if keys else f"SELECT {call} FROM {source}")
    truth = true_lists(oracle, x, top, source, keys, condition).fetchall()
    wanted = repr([(*row, row[-1]) for row in truth]).replace("-0.0", "0.0")
    assert repr(result.rows) == wanted
    table = pa.table(result)
    table.validate(full=True)
    assert repr(list(zip(*table.to_pydict().values(), strict=True))) == wanted


@pytest.mark.parametrize(
    "x",
    [
        "word",
        "x > 5",
        "x::TINYINT",
        "x::HUGEINT",
        "(x / 4)::DECIMAL(9, 2)",
        "(x / 4)::FLOAT",
        "DATE '2024-01-01' + x::INTEGER",
        "TIMESTAMP '2024-01-01 10:00:00' + to_seconds(x)",
    ],
)
def test_types_and_text_are_duckdbs(small, x):
    db, oracle = small
    result = db.sql(f"SELECT approx_top_k({x}, 20) FROM t")
    truth = true_lists(oracle, x, 20, "t").set_alias("lists")
    assert result.types == [str(truth.types[0]), "BIGINT[]", "BIGINT[]"]
    assert result.rows[0][0] == truth.fetchall()[0][0]
    assert pa.table(result)[0].type.value_type == truth.to_arrow_table()[0].type.value_type
    assert next(result.text_rows())[0] == truth.project("#1::VARCHAR").fetchall()[0][0]


def test_lists_follow_the_rows_that_other_aggregates_pick(small):
    db, oracle = small
    rest = "FROM t GROUP BY k HAVING count(*) > 20 ORDER BY sum(x) LIMIT 2 OFFSET 1"
    outputs = "approx_top_k(word, 2) AS a, k, max(x) + k, approx_top_k(x, ?), a AS again"
    result = db.sql(f"SELECT {outputs} {rest}", parameters=[3])
    words, numbers = (
        {k: [values, counts, counts] for k, values, counts in lists.fetchall()}
        for lists in (true_lists(oracle, "word", 2, "t", "k"), true_lists(oracle, "x", 3, "t", "k"))
    )
    assert result.rows == [
        (*words[k], k, most, most, most, *numbers[k], *words[k])
        for k, most in oracle.sql(f"SELECT k, max(x) + k {rest}").fetchall()
    ]
    for clause in ("LIMIT 0", "OFFSET 1", "HAVING count(*) = 0"):
        assert db.sql(f"SELECT approx_top_k(x, 2) FROM t {clause}").rows == []
    with pytest.raises(circa.Error, match='column "k" holds BIGINT, and no lists'):
        result.list_at(0, 3)


def holds(result, truth, error):
    """Whether each list has the true values, with true counts inside limits that are close."""
    for (*keys, values, lows, highs), (*true_keys, true_values, counts) in zip(
        result.rows, truth, strict=True
    ):
        true = dict(zip(true_values, counts, strict=True))
        if keys != true_keys or set(values) != set(true):
            return False
        for value, low, high in zip(values, lows, highs, strict=True):
            if not low <= true[value] <= high or high - low > error * (high + low):
                return False
    return True


@pytest.mark.parametrize(("x", "keys"), [("zipf", ""), ("few", "k")])
def test_sampled_lists_hold(large, x, keys):
    db, oracle = large
    sql = f"SELECT {keys and 'k,'} approx_top_k({x}, 2) FROM t WHERE f < 7"
    sql += f"{keys and ' GROUP BY k ORDER BY k'} ERROR WITHIN 10%"
    truth = true_lists(oracle, x, 2, "t WHERE f < 7", keys).fetchall()
    results = [db.sql(sql, seed=seed) for seed in range(RUNS)]
    for result in results:
        assert result.info["guarantee"] == "probabilistic"
        assert result.info["all_groups"]
        assert result.info["budget_met"]
        assert result.info["rows_read"] < ROWS / 2
    assert not too_many_misses(sum(not holds(each, truth, 0.1) for each in results), RUNS)
    assert too_many_misses(sum(not holds(each, truth, 0.001) for each in results), RUNS)


@pytest.mark.parametrize("keys", ["", "k"])
def test_a_tie_at_the_end_of_a_list_is_counted_exactly(large, keys):
    db, oracle = large
    sql = f"SELECT {keys and 'k,'} approx_top_k(even, 3) FROM t {keys and 'GROUP BY k ORDER BY k'}"
    truth = true_lists(oracle, "even", 3, "t", keys).fetchall()
    assert holds(db.sql(f"{sql} ERROR WITHIN 20%"), truth, 0.2)
    cut_short = db.sql(f"{sql} ERROR WITHIN 20% ROWS WITHIN 5%")
    assert cut_short.info["rows_read"] <= 0.05 * ROWS
    assert cut_short.info["stopped_by"] == "rows"
    assert not cut_short.info["all_groups"]
    assert not cut_short.info["budget_met"]


def test_a_stream_ends_on_the_list_and_explain_names_the_parts(large):
    db, oracle = large
    sql = "SELECT k, approx_top_k(few, 2) FROM t GROUP BY k ORDER BY k ERROR WITHIN 2%"
    *early, last = db.stream(f"{sql} INTERVAL 0 ms")
    assert early
    assert not any(result.info["is_final"] for result in early)
    assert holds(last, true_lists(oracle, "few", 2, "t", "k").fetchall(), 0.02)
    assert {row[0].split(":")[0] for row in db.sql(f"EXPLAIN {sql}")} == {"rows", "list 1"}


def test_the_command_line_writes_lists(write, capsys):
    file = write("t.csv", 'word,day\n"a,""b",2024-01-02\n"a,""b",2024-01-02\nc,2024-01-03\n')
    sql = "SELECT approx_top_k(word, 2) AS w, approx_top_k(day, 1) FILTER (WHERE {}) AS d FROM t"

    def output(condition, output_format):
        assert main(["query", sql.format(condition), file, "--format", output_format]) == 0
        return capsys.readouterr().out

    (row,) = json.loads(output("true", "json"))["rows"]
    assert list(row.values()) == [['a,"b', "c"], [2, 1], [2, 1], ["2024-01-02"], [2], [2]]
    assert json.loads(output("false", "json"))["rows"][0]["d"] is None
    assert output("false", "csv").splitlines()[1] == """"['a,""b', c]","[2, 1]","[2, 1]",,,"""
    assert """['a,"b', c]  [2, 1]  [2, 1]  [2024-01-02]""" in output("true", "table")


@pytest.mark.parametrize(
    "rest",
    [
        "ORDER BY count(*) DESC, 1 LIMIT 7",
        "HAVING sum(f) < 9 ORDER BY max(f), 1 DESC LIMIT 5 OFFSET 3000",
        "HAVING sum(f) < 0 ORDER BY 2 LIMIT 5",
    ],
)
def test_a_limit_picks_the_right_ones_of_very_many_groups(large, rest):
    db, oracle = large
    sql = f"SELECT many, count(*) FROM t GROUP BY 1 {rest}"
    assert db.sql(sql).rows == oracle.sql(sql).fetchall()
