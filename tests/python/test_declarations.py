"""The life of a declared index, and the syntax of all declarations."""

import pyarrow as pa
import pytest

import circa

ROWS = pa.table({"a": [1, 2], "B b": ["x", "y"], "c": [0.5, 1.5]})


def indexes(db, sql="SHOW INDEXES"):
    shown = pa.table(db.sql(sql)).select(["name", "table", "columns"])
    return [tuple(row.values()) for row in shown.to_pylist()]


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_index_follows_its_table(tmp_path, is_stored):
    db = circa.connect(tmp_path if is_stored else None)
    other = circa.connect(tmp_path) if is_stored else db
    db.load("t", ROWS)
    db.load("u", ROWS)
    assert indexes(other) == []
    db.sql('CREATE INDEX Both_ ON T (c, "b B")')
    db.sql("CREATE INDEX ON t (a);")
    db.sql("CREATE INDEX IF NOT EXISTS both_ ON u (a)")
    db.append("t", ROWS)
    assert indexes(other) == [("Both_", "t", "c, B b"), ("t_a_index", "t", "a")]
    assert indexes(other, "SHOW INDEXES ON u") == []

    db.load("t", ROWS.select(["c", "B b"]), replace=True)
    assert indexes(other) == [("Both_", "t", "c, B b")]
    other.sql("DROP INDEX BOTH_")
    db.sql("DROP INDEX IF EXISTS both_")
    db.sql("CREATE INDEX i ON u (a)")
    db.sql("DROP TABLE u")
    db.load("u", ROWS)
    assert indexes(other) == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE INDEX I ON t (c)", 'index "i" already exists, on table "t"'),
        ("CREATE INDEX j ON v (c)", 'no table "v"'),
        ("CREATE INDEX j ON t (d)", 'no column "d". Its columns are: a, B b, c'),
        ("CREATE INDEX j ON t (a, A)", "column 25: the column .* is given twice"),
        ("CREATE INDEX j ON t (abs(a))", "an expression in place of a column"),
        ("CREATE INDEX j ON t a", "in brackets"),
        ("CREATE INDEX j ON t (a", "closing bracket"),
        ("CREATE INDEX j ON s.t (a)", "qualified name"),
        ("CREATE UNIQUE INDEX j ON t (a)", "finds out whether a key is unique"),
        ("DROP INDEX j", 'no index "j". There are: i'),
        ("DROP INDEX i, j", "the end of the statement"),
        ("CREATE SAMPLE s ON t WITH SIZE 1%", "STRATIFIED BY or BIASED BY"),
        ("CREATE SAMPLE s ON t STRATIFIED BY a", "expected WITH SIZE"),
        ("CREATE SAMPLE s ON t STRATIFIED BY a WITH SIZE 101%", "up to 100%"),
        ("CREATE SAMPLE s ON t STRATIFIED BY a WITH SIZE 0", "above 0"),
        ("CREATE SAMPLE s ON t STRATIFIED BY a WITH SIZE 9 ERROR 5", "a percentage"),
        ("CREATE SAMPLE s ON t BIASED BY WITH SIZE 9", "an expression"),
        ("CREATE SAMPLE s ON t BIASED BY a BIASED BY c WITH SIZE 9", "twice"),
        ("CREATE SAMPLE s ON t BIASED BY a * ? WITH SIZE 9", "in BIASED BY"),
        ("ADVISE INDEXES", "expected SAMPLES"),
    ],
)
def test_a_refused_declaration_changes_nothing(db, sql, message):
    db.load("t", ROWS)
    db.sql("CREATE INDEX i ON t (a)")
    with pytest.raises(circa.Error, match=message):
        db.sql(sql)
    assert indexes(db) == [("i", "t", "a")]


def test_the_command_line_creates_and_shows(tmp_path, python):
    circa.connect(tmp_path).load("t", ROWS)
    python("-m", "circa", "query", "CREATE INDEX i ON t (a)", "--db", tmp_path)
    shown = python("-m", "circa", "query", "SHOW INDEXES", "--db", tmp_path, "--format", "csv")
    assert shown.splitlines()[1].replace('"', "").startswith("i,t,a")
