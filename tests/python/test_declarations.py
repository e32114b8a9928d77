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
        ("CREATE SAMPLE s ON t BIASED BY u.a WITH SIZE 9", 'columns of "t", not of "u"'),
        ("CREATE SAMPLE s ON t BIASED BY t.", "the name of a column"),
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


def test_an_unnamed_index_exists_only_if_an_equal_one_does(db):
    db.load("a_b", pa.table({"c": [1], "d": [1]}))
    db.load("a", pa.table({"b_c": [1]}))
    db.sql("CREATE INDEX own ON a_b (d)")
    for target in 2 * ["a_b (c)", "a (b_c)", "a_b (D)"]:
        db.sql(f"CREATE INDEX IF NOT EXISTS ON {target}")
    assert sorted(indexes(db)) == [
        ("a_b_c_index", "a_b", "c"),
        ("a_b_c_index_2", "a", "b_c"),
        ("own", "a_b", "d"),
    ]
    with pytest.raises(circa.Error, match='"a_b_c_index_2" already exists, on table "a"'):
        db.sql("CREATE INDEX ON a (b_c)")


def test_an_unnamed_sample_exists_only_if_an_equal_one_does(db):
    db.load("t", ROWS)
    for bias, size in 2 * [("a * c", 9), ("c", 9), ("c", 8), ('T.a * "t".c', 9)]:
        db.sql(f"CREATE SAMPLE IF NOT EXISTS ON t BIASED BY {bias} WITH SIZE {size}")
    assert [(row[0], row[3]) for row in db.sql("SHOW SAMPLES").rows] == [
        ("t_sample", "a * c"),
        ("t_sample_2", "c"),
        ("t_sample_3", "c"),
    ]


def test_the_widest_range_of_a_stratum(db):
    for name, top in ("fits", 2**64 - 3), ("wide", 2**64 - 2):
        db.load(name, pa.table({"k": pa.array([0, 1, top] * 5000, pa.uint64())}))
    db.sql("CREATE SAMPLE ON fits STRATIFIED BY k WITH SIZE 100%")
    counts = db.sql(
        "SELECT k, count(*) FROM fits GROUP BY k ERROR WITHIN 1%", plan="sample fits_k_sample"
    )
    assert sorted(row[:2] for row in counts.rows) == [(0, 5000), (1, 5000), (2**64 - 3, 5000)]
    with pytest.raises(circa.Error, match="too wide values"):
        db.sql("CREATE SAMPLE ON wide STRATIFIED BY k WITH SIZE 100%")
