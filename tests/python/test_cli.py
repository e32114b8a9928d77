import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
import threading
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import circa
from circa.cli import main, terminal
from circa.cli.arguments import parse

COMMAND = [sys.executable, "-m", "circa"]
BOUNDED = "SELECT region, avg(price) FROM sales GROUP BY region ORDER BY region ERROR WITHIN 5%"


@pytest.fixture
def run(capsys, write):
    write("shop.csv", "item,price,sold\ntea,2.5,01/02/2024\ncake,4,03/04/2024\n")

    def run(*arguments, status=0):
        found = main(arguments)
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return run


def test_query_prints_a_table_and_reads_only_named_columns(run):
    lines = run("query", "SELECT ITEM, price * 2 AS two FROM shop", "shop.csv").out.splitlines()
    assert [line.split() for line in lines[2:-1]] == [["tea", "5.0"], ["cake", "8.0"]]
    assert re.fullmatch(r"\(exact, read .*% of 2 rows, .* ms\)", lines[-1])
    assert run("query", "SELECT count(*) n FROM shop", "--format=csv", "shop.csv").out == "n\n2\n"
    assert "--date-format" in run("query", "SELECT * FROM shop", "shop.csv", status=1).err


def test_load_append_replace(run):
    def total():
        return run("query", "SELECT sum(price) s FROM t", "--db", "db", "--format", "csv").out

    load = ("load", "db", "t", "shop.csv", "--date-format", "%d/%m/%Y")
    assert "loaded 2 rows" in run(*load).out
    assert "exists" in run(*load, status=1).err
    run(*load, "--append")
    assert total() == "s\n13.0\n"
    run(*load, "--replace")
    assert total() == "s\n6.5\n"


def test_query_never_writes_its_files_into_the_database(run):
    circa.connect("db").load("shop", pa.table({"price": [100]}))
    before = {path: path.stat().st_mtime_ns for path in Path("db").rglob("*")}
    output = run("query", "SELECT max(price) m FROM shop", "shop.csv", "--db=db", "--format=csv")
    assert output.out == "m\n4.0\n"
    assert {path: path.stat().st_mtime_ns for path in Path("db").rglob("*")} == before


def test_pattern_is_named_after_its_folder(run, write):
    write("logs/1.csv", "x\n1\n")
    write("logs/2.csv", "x\n2\n")
    assert run("query", "SELECT sum(x) s FROM logs", "logs/*.csv", "--format=csv").out == "s\n3\n"


def test_text_stays_text(run):
    texts = ["[red]x[/]", "\x1b[2J", "=1+1", "@x", "-5", 'a\rb,"c']
    pq.write_table(pa.table({"=name": texts, "n": [-1] * 6}), "t.parquet")
    query = ("query", "SELECT * FROM t", "t.parquet")
    table = run(*query).out
    assert "[red]x[/]" in table
    assert r"\x1b[2J" in table
    assert not {"\x1b", "\r"} & set(table)
    header, *rows = csv.reader(io.StringIO(run(*query, "--format=csv").out, newline=""))
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1"] for text in (*texts[:2], "'=1+1", "'@x", *texts[4:])]
    assert [row["=name"] for row in json.loads(run(*query, "--format=json").out)["rows"]] == texts


def test_json_is_valid_and_exact(run):
    columns = {"x": [float("nan"), float("-inf"), None], "n": [2**63 - 1] * 3}
    pq.write_table(pa.table(columns), "t.parquet")

    def parsed(sql):
        output = run("query", sql, "t.parquet", "--format=json").out
        return json.loads(output, parse_constant=pytest.fail, parse_float=Decimal)

    assert parsed("SELECT x FROM t")["rows"] == [{"x": "NaN"}, {"x": "-Infinity"}, {"x": None}]
    document = parsed("SELECT sum(n) a, 0.10 a, DATE '2024-01-02' d, true b FROM t")
    expected = {"a": 3 * (2**63 - 1), "a_": Decimal("0.10"), "d": "2024-01-02", "b": True}
    assert document["rows"] == [expected]
    assert document["info"]["guarantee"] == "exact"
    assert parsed("SELECT x FROM t WHERE n < 0")["rows"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "required"),
        (("query",), "SQL"),
        (("query", "SELECT 1", "--format", "xml"), "xml"),
        (("query", "SELECT 1", "--seed", "-1"), "seed"),
        (("query", "SELECT 1", "--threads", "9" * 30), "threads"),
        (("query", "SELECT '\udcff'"), "not UTF-8"),
        (("query", "SELEC 1"), "SELEC"),
        (("query", "SELECT 1", "absent.csv"), "absent.csv: there is no such file"),
        (("query", "SELECT 1", "\x1b[2J.csv"), r"\x1b[2J.csv"),
        (("query", "SELECT 1", "--db", "absent"), "no database folder absent"),
        (("query", "SELECT * FROM shops", "shop.csv"), "The files are named shop"),
        (("query", "SELECT sum(prize) FROM shop", "shop.csv"), "price"),
        (("query", "SELECT sum(item) FROM shop", "shop.csv"), "VARCHAR"),
        (("query", "SELECT sum(price) FROM shop ERROR WITHIN", "shop.csv"), "ERROR"),
        (("query", "SELECT item FROM shop", "shop.csv", "--encoding", "no"), "no encoding no"),
        (("query", "SELECT item FROM shop", "shop.csv", "./shop.csv"), "would both be"),
        (("load", "db", "t", "shop.csv", "--date-format", "%d%d"), "no date format"),
        (("load", "db", "t", "~draft.csv"), "no such file"),
        (("load", "shop.csv", "t", "shop.csv", "--column", "item"), "shop.csv"),
        (("load", "db", "t", "shop.csv", "--append", "--replace"), "not allowed"),
        (("demo", "--rows", "0"), "positive"),
    ],
)
def test_mistake_gives_one_message(run, arguments, message):
    output = run(*arguments, status=1)
    assert output.out == ""
    assert output.err.startswith("circa: error: ")
    assert output.err.count("circa: ") == 1
    assert message in output.err


def test_closed_pipe_is_quiet(write, sales):
    circa.connect("db").load("sales", sales[:50_000])
    arguments = [*COMMAND, "query", "SELECT * FROM sales", "--db=db", "--format=csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("closed", "expected"),
    [("2>&-", (0, "a\n1\n", "")), (">&-", (1, "", "circa: error: standard output is closed\n"))],
)
def test_a_closed_stream_spoils_no_other(closed, expected):
    command = ["sh", "-c", f'"$@" {closed}', "sh", *COMMAND, "query", "SELECT 1 a", "--format=csv"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == expected


def test_terminal_shows_progress_and_the_same_answer(run, sales):
    pq.write_table(sales, "sales.parquet")
    arguments = ("query", BOUNDED, "sales.parquet", "--seed", "7")
    screen, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=device, stderr=device, env=environment):
        os.close(device)
        shown = b""
        with suppress(OSError):  # how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    *table, footer = run(*arguments).out.splitlines()
    assert "loading sales" in shown.decode()
    assert "\r\n".join(table) in shown.decode()
    assert footer.startswith("(probabilistic, 95% confidence, read ")


def test_slow_query_shows_estimates(db, sales, capsys, monkeypatch):
    db.load("sales", sales)
    statement, streamed = db.prepare(BOUNDED), threading.Event()

    class Slow:
        def sql(self, seed):
            streamed.wait()
            return statement.sql(seed=seed)

        def stream(self, seed):
            try:
                yield from statement.stream(seed=seed)
            finally:
                streamed.set()

    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert terminal.watch_query(Slow(), 7).rows == statement.sql(seed=7).rows
    assert "north" in capsys.readouterr().out


def test_demo_puts_the_exact_answer_inside_each_interval(run):
    output = run("demo", "--rows", "2000000").out
    rows = re.findall(r"^[a-z]+ +[\d.]+ +([\d.]+) to ([\d.]+) +([\d.]+) ", output, re.MULTILINE)
    assert len(rows) == 4
    assert all(float(low) <= float(exact) <= float(high) for low, high, exact in rows)


@pytest.mark.parametrize(
    "sql",
    [
        "create index on shop (item)",
        "drop table shop",
        "-- a\n/* b */ CREATE SAMPLE ON shop BIASED BY price WITH SIZE 9",
    ],
)
def test_a_declaration_needs_a_stored_table(run, sql):
    assert "Store it with `circa load`" in run("query", sql, "shop.csv", status=1).err
    run("query", "-- create\nSELECT count(*) FROM shop", "shop.csv")


def test_the_memory_limit_takes_units(run):
    sizes = {"123": 123, "7B": 7, "1GB": 10**9, "512MiB": 2**29, "1.5 kb": 1500, "2TiB": 2**41}
    for text, size in sizes.items():
        assert parse(["query", "SELECT 1", "--memory-limit", text]).memory_limit == size
    for text in "GB", "1iB", "1 parsec", "99999999999TB":
        assert "memory" in run("query", "SELECT 1", "--memory-limit", text, status=1).err


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT max(price) FROM shop UNION ALL SELECT count(*) FROM shop", "4.0 2.0"),
        ("FROM shop SELECT sum(PRICE * 2)", "13.0"),
        ('SELECT * FROM (FROM shop s SELECT max(s."item")), range(1)', "tea,0"),
        ("SELECT item.upper() FROM shop", "TEA CAKE"),
        ("SELECT entropy(price) FROM shop", "1.0"),
    ],
)
def test_host_gets_only_the_named_columns(run, sql, rows):
    """Loading the column `sold` would fail."""
    assert run("query", sql, "shop.csv", "--format=csv").out.splitlines()[1:] == rows.split()


@pytest.mark.parametrize(
    "sql",
    [
        "FROM t",
        "SELECT #2 FROM t",
        "SELECT sum(COLUMNS('[b]')) FROM t",
        "SELECT t::VARCHAR FROM t WHERE a = 1",
        "SELECT x.to_json() FROM t x",
        "FROM t u(p, q) SELECT q",
        "FROM t NATURAL JOIN t u SELECT count(*)",
        "FROM t x SELECT (SELECT max(COLUMNS(*)) FROM (SELECT hash(x)))",
        "FROM (DESCRIBE t) SELECT count(*)",
        "FROM query_table(t) SELECT #2",
        "FROM (PIVOT t ON a USING count(*)) SELECT count(*)",
        "WITH w AS (TABLE t) FROM (SELECT DISTINCT * FROM w) SELECT count(*)",
    ],
)
def test_host_gets_the_columns_that_it_reaches_without_names(run, write, sql):
    oracle = duckdb.connect()
    oracle.read_csv(write("t.csv", "a,b\n1,5\n1,7\n")).create("t")
    expected = oracle.sql(f"SELECT COLUMNS(*)::VARCHAR FROM ({sql})").fetchall()
    output = run("query", sql, "t.csv", "--format=csv").out
    assert [tuple(row) for row in csv.reader(io.StringIO(output))][1:] == expected


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_command_imports_only_what_it_needs(write, sales, output_format):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], "query", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))

    circa.connect("db").load("sales", sales[:1000])
    slow = {"pyarrow", "duckdb", "rich", "dataclasses", "circa.synopses", "tempfile"}
    stored = imported(BOUNDED, "--db=db", "--format", output_format)
    assert "circa.database" in stored
    assert not slow & stored
    if output_format == "csv":
        modules = imported("SELECT a FROM t", write("t.csv", "a\n1\n"))
        assert not {"numpy._core", "pandas.core"} & modules


def test_every_format_keeps_the_rows_of_a_long_result(run):
    rows = range(9000)
    table = {
        "%s {}": [None if i % 7 == 0 else f'é"{i}\n' for i in rows],
        "d": pa.array([Decimal(i % 19 - 9) / 10 for i in rows], pa.decimal128(1, 1)),
        "f": [i * 1e300 / 7 for i in rows],
        "b": [i % 2 == 0 for i in rows],
    }
    pq.write_table(pa.table(table), "t.parquet")
    query = ("query", "SELECT * FROM t", "t.parquet")
    expected = pa.table(table).to_pylist()
    found = json.loads(run(*query, "--format=json").out)["rows"]
    assert found == [row | {"d": float(row["d"])} for row in expected]
    lines = csv.DictReader(io.StringIO(run(*query, "--format=csv").out, newline=""))
    assert [(row["%s {}"] or None, float(row["f"])) for row in lines] == [
        (row["%s {}"], row["f"]) for row in expected
    ]
    assert len(run(*query).out.splitlines()) == len(rows) + 3


def test_flags_hold_for_the_files_that_they_fit(run, write):
    pq.write_table(pa.table({"item": ["tea"], "n": [2]}), "sold.parquet")
    write("tax.csv", "item;rate\ntea;0,5\n")
    sql = "SELECT price * n * rate AS x FROM shop JOIN sold USING (item) JOIN tax USING (item)"
    flags = ("--format=csv", "--type=rate=DECIMAL(2,1)", "--decimal=,")
    assert run("query", sql, "shop.csv", "sold.parquet", "tax.csv", *flags).out == "x\n2.5\n"
    assert "does not apply" in run("query", "FROM sold", "sold.parquet", *flags, status=1).err
