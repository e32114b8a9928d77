"""The DuckDB extension, against the DuckDB that it is loaded into."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

import circa
from bench.extension_part import EXTENSION, connect_with_extension

# An expression of `i` for each type that a table can hold.
STORED = [
    "i % 3 = 0",
    "(i % 256 - 128)::TINYINT",
    "(i - 32768)::SMALLINT",
    "(i - 2147483648)::INTEGER",
    "9223372036854775807 - i",
    "(i % 256)::UTINYINT",
    "(65535 - i)::USMALLINT",
    "(4294967295 - i)::UINTEGER",
    "(18446744073709551615 - i)::UBIGINT",
    "(i / 7)::FLOAT",
    "CASE i % 5 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN '-inf'::DOUBLE ELSE i / 7 END",
    "(i % 999 / -10)::DECIMAL(4, 1)",
    "(i / -100)::DECIMAL(9, 2)",
    "(i * -1e9)::DECIMAL(18, 3)",
    "(i * -1e25)::DECIMAL(38, 5)",
    "DATE '1960-01-01' + i::INTEGER",
    "['infinity', '-infinity'][i % 2 + 1]::DATE",
    "['infinity', '-infinity'][i % 2 + 1]::TIMESTAMP",
    "TIME '00:00:00' + to_microseconds(i * 1001)",
    "('12:00:00.' || (123456789 + i))::TIME_NS",
    "make_timestamp(i * 1000000)::TIMESTAMP_S",
    "make_timestamp(i * 1000)::TIMESTAMP_MS",
    "make_timestamp(-i * 1000001)",
    "make_timestamp_ns(i * 1000000001)",
    "to_timestamp(i * 3600.5)",
    "make_timestamp_ns(i * 1000000001)::TIMESTAMPTZ_NS",
    "repeat('é' || chr(0), i % 9) || repeat('x', i % 2)",
]


@pytest.fixture
def duck(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connect_with_extension() as session:
        yield session


def load(duck, table, query, options=""):
    sql = f"COPY (SELECT t FROM ({query}) t) TO 'circa:{table}' (FORMAT circa{options})"
    return duck.execute(sql).fetchone()[0]


def share(duck, table, query):
    """Gives both engines the table."""
    duck.execute(f"CREATE TABLE {table} AS {query}")
    load(duck, table, f"FROM {table}")


def rows(duck, sql, options=""):
    return duck.execute(f"FROM circa(?{options})", [sql]).fetchall()


def assert_same(duck, sql):
    """Names, types, order and values. As text, since Python would round some of them."""

    def answer(query, *values):
        columns = [row[:2] for row in duck.execute(f"DESCRIBE {query}", values).fetchall()]
        cells = duck.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})", values).fetchall()
        return columns, cells

    assert answer("FROM circa(?)", sql) == answer(sql)


def test_every_stored_type_comes_back(duck):
    plain = [f"{value} AS a{n}" for n, value in enumerate(STORED)]
    gaps = [f"if(i % 11 = {n % 11}, NULL, {value}) AS b{n}" for n, value in enumerate(STORED)]
    share(duck, "typed", f"SELECT i, {', '.join(plain + gaps)} FROM range(4500) r(i)")
    assert_same(duck, "SELECT * FROM typed")
    assert_same(duck, "SELECT * FROM typed WHERE i < 0")


def test_types_that_only_results_have(duck):
    share(duck, "t", "SELECT i, if(i % 7 > 0, i, NULL) AS x, 'n' || i AS s FROM range(9000) r(i)")
    assert_same(
        duck,
        """SELECT i % 3000 AS k, sum(x::HUGEINT * -10000000000000000000) AS huge, NULL AS nothing,
        TIMESTAMP '2020-01-01 10:00:00' - max(make_timestamp(x * 1000000001)) AS span,
        INTERVAL '-14 months' AS months FROM t GROUP BY k ORDER BY k""",
    )


def test_lists_come_back(duck):
    word = "if(i % 3000 % 10 > 0, 'a long enough word ' || (i % 3000 + i // 6000), NULL)"
    share(duck, "t", f"SELECT i % 3000 AS k, {word} AS w FROM range(9000) r(i)")
    sql = "SELECT k, approx_top_k(w, 2) AS top FROM t GROUP BY k ORDER BY k"
    found = rows(duck, sql)
    assert [row[:2] for row in found] == duck.execute(sql).fetchall()
    assert found[-1][2:] == ([2, 1], [2, 1])


def test_repeated_names_are_numbered_as_in_a_subquery(duck):
    sql = 'SELECT 1 AS x, 2 AS x, 3 AS "X"'
    assert duck.sql(f"FROM circa('{sql}')").columns == duck.sql(f"FROM ({sql})").columns


def test_types_that_a_load_converts(duck):
    many = ", ".join(f"'v{n}'" for n in range(300))
    query = f"""SELECT if(i = 1, NULL, 'b')::ENUM('a', 'b') AS few,
        ('v' || 299 - i)::ENUM({many}) AS many,
        (-i)::HUGEINT AS huge, NULL AS nothing FROM range(3) r(i)"""
    load(duck, "t", query)
    assert rows(duck, "SELECT * FROM t") == duck.execute(query).fetchall()


def test_a_null_row_has_null_fields(duck):
    source = "SELECT if(i = 1, NULL, {'x': i, 's': repeat('ab', 20)}) FROM range(3) r(i)"
    duck.execute(f"COPY ({source}) TO 'circa:t' (FORMAT circa)")
    assert rows(duck, "SELECT * FROM t") == [(0, "ab" * 20), (None, None), (2, "ab" * 20)]


def test_a_budget_gives_intervals_and_info(duck):
    share(duck, "t", "SELECT i % 2 AS k, 100 + hash(i) % 100 AS x FROM range(1_000_000) r(i)")
    assert duck.execute("FROM circa_info()").fetchall() == []
    exact = "SELECT k, avg(x) AS m FROM t GROUP BY k ORDER BY k"
    found = rows(duck, f"{exact} ERROR WITHIN 2%")
    assert [column[0] for column in duck.description] == ["k", "m", "m_lo", "m_hi"]
    for (_, _, low, high), (_, truth) in zip(found, duck.execute(exact).fetchall(), strict=True):
        assert low < truth < high
    info = "SELECT guarantee, budget_met, rows_read < rows_total, rows_total FROM circa_info()"
    other = duck.cursor()
    rows(other, exact)
    assert duck.execute(info).fetchall() == [("probabilistic", True, True, 1_000_000)]
    assert other.execute(info).fetchone()[0] == "exact"
    assert rows(duck, f"{exact} ERROR WITHIN 2%") == found
    assert rows(duck, f"{exact} ERROR WITHIN 2%", ", seed := 1") != found
    with pytest.raises(duckdb.Error, match=r"(?i)overflow|out of range"):
        rows(duck, "SELECT sum(k + 9223372036854775807) FROM t")
    assert duck.execute(info).fetchall() == []


def test_a_prepared_statement_sees_each_change(duck):
    load(duck, "t", "SELECT 1 AS x")
    duck.execute("PREPARE total AS FROM circa('SELECT sum(x) FROM t')")
    duck.execute("PREPARE seen AS SELECT rows_total FROM circa_info()")
    duck.execute(
        "PREPARE more AS COPY (SELECT {'x': 1}) TO 'circa:t' (FORMAT circa, MODE 'append')"
    )
    for count in (2, 3, 4):
        duck.execute("EXECUTE more").fetchall()
        assert duck.execute("EXECUTE total").fetchall() == [(count,)]
        assert duck.execute("EXECUTE seen").fetchall() == [(count,)]
    load(duck, "t", "SELECT 0.5::DOUBLE AS x", ", MODE 'replace'")
    assert duck.execute("EXECUTE total").fetchall() == [(0.5,)]


def test_other_statements_run_once_and_only_when_executed(duck):
    load(duck, "t", "FROM range(10_000) r(x)")
    duck.execute("DESCRIBE FROM circa('DELETE FROM t')").fetchall()
    duck.execute("EXPLAIN FROM circa('DROP TABLE t')").fetchall()
    assert rows(duck, "DELETE FROM t WHERE x < 4") == [(4,)]
    assert rows(duck, "CREATE INDEX by_x ON t (x)") == []
    assert rows(duck, "SHOW INDEXES")[0][:3] == ("by_x", "t", "x")
    assert any(row[1] for row in rows(duck, "EXPLAIN SELECT sum(x) FROM t ERROR WITHIN 5%"))
    assert rows(duck, "DROP TABLE t") == []
    with pytest.raises(duckdb.Error, match='"t"'):
        rows(duck, "SELECT * FROM t")


def test_a_load_reads_the_callers_session_and_keeps_the_order(duck, sales):
    duck.register("frame", sales)
    duck.execute("BEGIN; CREATE TEMPORARY TABLE draft AS FROM frame")
    assert load(duck, "t", "FROM draft") == len(sales)
    duck.execute("ROLLBACK")
    assert load(duck, "t", "FROM frame LIMIT 0", ", MODE 'append'") == 0
    copied = duck.sql("FROM circa('SELECT * FROM t')").to_arrow_table()
    assert copied.cast(sales.schema).equals(sales)
    assert load(duck, "u", "FROM circa('SELECT price FROM t')") == len(sales)
    load(duck, "t", "SELECT 1 AS x LIMIT 0", ", MODE 'replace'")
    assert rows(duck, "SELECT count(x) FROM t") == [(0,)]


@pytest.mark.parametrize(
    ("value", "message"),
    [("error('late')", "late"), ("0.5", '"x"')],
    ids=["in DuckDB", "in Circa"],
)
@pytest.mark.parametrize("at", [0, 150_000, 299_999])
def test_a_failed_load_changes_nothing(duck, value, message, at):
    load(duck, "t", "SELECT 7 AS x")
    query = f"SELECT if(i = {at}, {value}, i) AS x FROM range(300_000) r(i)"
    with pytest.raises(duckdb.Error, match=message):
        load(duck, "t", query, ", MODE 'append'")
    load(duck, "t", "SELECT 8 AS x", ", MODE 'append'")
    assert rows(duck, "SELECT x FROM t") == [(7,), (8,)]


def test_a_folder_is_shared_with_python(duck):
    load(duck, "t", "FROM range(5) r(x)", ", FOLDER 'it''s', SEED 3")
    db = circa.connect("it's")
    assert db.sql("DELETE FROM t WHERE x > 2").rows == [(2,)]
    assert rows(duck, "SELECT sum(x) FROM t", ", folder := './it''s/'") == [(3,)]
    with pytest.raises(duckdb.Error, match='"t"'):
        rows(duck, "SELECT * FROM t")
    duck.execute("SET enable_external_access = false")
    with pytest.raises(duckdb.Error, match="enable_external_access"):
        rows(duck, "SELECT * FROM t", ", folder := 'it''s'")


def test_names_and_parameters_stay_text(duck):
    odd = "a'; DROP TABLE \"b"
    quoted = odd.replace('"', '""')
    load(duck, odd.replace("'", "''"), f'SELECT 1 AS "{quoted}"')
    assert rows(duck, f'SELECT * FROM "{quoted}"') == [(1,)]
    assert duck.description[0][0] == odd
    assert rows(duck, "SELECT ? || ?", ", parameters := ['''', '--']") == [("'--",)]
    values = ["'a' || chr(0) || 'b'", "-2.50", "-0.5::FLOAT", "DATE '2025-01-06'", "true", "NULL"]
    values += ["INTERVAL '-1 month -2 days -3 seconds'", "18446744073709551615::UBIGINT"]
    listed = ", ".join(values)
    found = rows(duck, f"SELECT {', '.join('?' * len(values))}", f", parameters := row({listed})")
    assert found == duck.execute(f"SELECT {listed}").fetchall()


ONE_ROW = "COPY (SELECT {'x': 1}) TO "


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM circa(NULL)", "is NULL"),
        ("FROM circa('SELEC 1')", "SELEC"),
        ("FROM circa('SELECT 1' || chr(0) || '0')", "zero byte"),
        ("FROM circa('SELECT ?')", "parameter"),
        ("FROM circa('SELECT ?', parameters := 1)", "a list or a row"),
        ("FROM circa('SELECT ?', parameters := [[1]])", "parameter 1"),
        ("FROM circa('SELECT 1', folder := '')", "name is empty"),
        ("COPY (SELECT 1, 2) TO 'circa:t' (FORMAT circa)", "one struct"),
        ("COPY (SELECT row(1, 2)) TO 'circa:t' (FORMAT circa)", "no name"),
        ("COPY (SELECT {'ids': [1]}) TO 'circa:t' (FORMAT circa)", 'column "ids"'),
        ("COPY (SELECT {'d': INTERVAL 1 DAY}) TO 'circa:t' (FORMAT circa)", 'column "d"'),
        (ONE_ROW + "'t' (FORMAT circa)", "TO 'circa:table'"),
        (ONE_ROW + "'circa:t' (FORMAT circa, USE_TMP_FILE true)", "TO 'circa:table'"),
        (ONE_ROW + "'circa:t' (FORMAT circa, PER_THREAD_OUTPUT true)", "TO 'circa:table'"),
        (ONE_ROW + "'circa:t' (FORMAT circa, MODE 'append')", '"t"'),
        (ONE_ROW + "'circa:t' (FORMAT circa, MODE 'add')", "unknown MODE"),
        (ONE_ROW + "'circa:t' (FORMAT circa, MODE)", "needs a value"),
        (ONE_ROW + "'circa:t' (FORMAT circa, SEED -1)", "SEED is -1"),
        (ONE_ROW + "'circa:t' (FORMAT circa, HEADER true)", "unknown option"),
    ],
)
def test_a_mistake_is_an_error(duck, sql, message):
    with pytest.raises(duckdb.Error, match=re.escape(message)):
        duck.execute(sql).fetchall()
    assert rows(duck, "SELECT 1") == [(1,)]
    assert not list(Path().iterdir())


def test_connections_query_while_others_append(duck):
    load(duck, "t", "SELECT 1 AS x LIMIT 0")

    def work(_):
        with duck.cursor() as own:
            load(own, "t", "SELECT 1 AS x FROM range(50_000)", ", MODE 'append'")
            return rows(own, "SELECT sum(x) FROM t")[0][0]

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(work, range(8)))
    assert max(totals) == 400_000
    assert all(total % 50_000 == 0 for total in totals)


def test_closing_duckdb_frees_its_file_and_the_tables(tmp_path):
    path = str(tmp_path / "host.duckdb")
    with connect_with_extension(path) as duck:
        load(duck, "t", "SELECT 1 AS x")
        rows(duck, "SELECT * FROM t")
    subprocess.run([sys.executable, "-c", f"import duckdb; duckdb.connect({path!r})"], check=True)
    with connect_with_extension(path) as duck, pytest.raises(duckdb.Error, match='"t"'):
        rows(duck, "SELECT * FROM t")


def test_the_sql_of_the_manual_runs(duck):
    page = (Path(__file__).resolve().parents[2] / "docs/duckdb.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```sql\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    script = "".join(blocks).replace("build/dev/extension/circa.duckdb_extension", str(EXTENSION))
    for statement in script.split(";\n")[:-1]:
        duck.execute(statement).fetchall()
    assert rows(duck, "SELECT count(*) FROM sales", ", folder := 'warehouse'") == [(1_000_000,)]
