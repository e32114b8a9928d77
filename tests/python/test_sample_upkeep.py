"""How stored samples are drawn, shown, kept, followed through appends and advised."""

import datetime
import decimal

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import holds, to_answer
from bench.coverage_cases import exact_answer
from bench.coverage_samples import orders

CREATE = "CREATE SAMPLE s ON t STRATIFIED BY shop WITH SIZE 20%"
COUNTS = "SELECT shop, count(*), sum(quantity) FROM t GROUP BY 1"
MEANS = "SELECT shop, avg(price) FROM t WHERE f < 5 GROUP BY 1"


def rows_of(db, sql):
    return pa.table(db.sql(sql)).to_pylist()


def shown(db):
    (sample,) = rows_of(db, "SHOW SAMPLES")
    return sample


def check(db, table, sql, error):
    result = db.sql(f"{sql} ERROR WITHIN {error:.0%}", plan="sample s")
    assert holds(to_answer(pa.table(result), 1), exact_answer(table, sql, 1), error)


def test_rare_strata_are_whole_and_the_others_capped(db):
    db.load("t", pa.table({"k": np.repeat([1, 2, 3, 4], [100_000, 50_000, 1000, 24])}))
    db.sql("CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 11264 ROWS")
    sample = shown(db)
    assert (sample["rows"], sample["strata"], sample["balance"]) == (2 * 5120 + 1024, 4, 1)
    assert (sample["share"], sample["freshness"]) == (11264 / 151_024, 1)


@pytest.mark.parametrize("bias", ["", "BIASED BY price"])
def test_error_takes_about_what_it_needs(db, bias):
    table = orders(300_000)
    db.load("t", table)
    sizes = []
    for error in (0.1, 0.03):
        db.sql("DROP SAMPLE IF EXISTS s")
        db.sql(f"CREATE SAMPLE s ON t STRATIFIED BY shop {bias} WITH SIZE 90% ERROR {error:.0%}")
        assert error / 2 < shown(db)["expected_error"] <= error
        sizes.append(shown(db)["share"])
        check(db, table, "SELECT shop, sum(price) FROM t WHERE f > 0 GROUP BY 1", error)
    assert sizes[0] < sizes[1] < 0.6


def test_many_strata_are_merged_within_the_size(db):
    random = np.random.default_rng(0)
    table = pa.table({"k": random.zipf(1.3, 200_000) % 3000, "x": random.integers(9, size=200_000)})
    db.load("t", table)
    for size in (3000, 20_000, 150_000):
        db.sql("DROP SAMPLE IF EXISTS s")
        db.sql(f"CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE {size}")
        sample = shown(db)
        assert size / 2 < sample["rows"] <= size
        assert sample["bins"] < 300 < sample["strata"] == len(set(table["k"].to_pylist()))
        sql = "SELECT k, sum(x) FROM t WHERE k IN (1, 2, 2999) GROUP BY k"
        result = db.sql(f"{sql} ERROR WITHIN 20%")
        assert holds(to_answer(pa.table(result), 1), exact_answer(table, sql, 1), 0.2)


def test_every_type_survives_in_a_whole_sample(db):
    values = {
        "i": [-(2**62), 5, 2**62],
        "d": [decimal.Decimal(text) for text in ("1.25", "-7.50", "0.00")],
        "wide": [decimal.Decimal(10**30 + i) for i in range(3)],
        "short": [0.5, -1.25, 3.0],
        "long": [np.pi, -np.inf, np.nan],
        "single": pa.array([np.pi, -1e30, 0.1, None], pa.float32()),
        "day": [datetime.date(2020, 1, day) for day in (1, 15, 29)],
        "flag": [True, False, True],
        "text": ["", "é", "long " * 9],
        "none": pa.nulls(4, pa.int32()),
    }
    picks = np.random.default_rng(0).integers(4, size=(len(values), 3000))
    columns = {
        name: (pa.array([*each, None]) if isinstance(each, list) else each).take(pick)
        for (name, each), pick in zip(values.items(), picks, strict=True)
    }
    db.load("t", pa.table(columns))
    for key in values:
        db.sql(
            f"CREATE SAMPLE by_{key} ON t STRATIFIED BY {key}, {'i' if key != 'i' else 'd'}"
            " WITH SIZE 100%"
        )
        keys = ", ".join(values)
        sql = f"SELECT {keys}, count(*) AS n FROM t GROUP BY ALL ORDER BY ALL"
        found = db.sql(f"{sql} ERROR WITHIN 0%", plan=f"sample by_{key}")
        assert repr(pa.table(found).drop(["n_lo", "n_hi"]).to_pylist()) == repr(rows_of(db, sql))
        db.sql(f"DROP SAMPLE by_{key}")


@pytest.mark.parametrize("size", ["20%", "40000"])
def test_a_sample_follows_appends_with_new_strata(tmp_path, size):
    db, other = circa.connect(tmp_path), circa.connect(tmp_path)
    table = orders(150_000)
    db.load("t", table)
    db.sql(CREATE.replace("20%", size))
    freshness = []
    for step, rows in enumerate([10, 20_000, 20_000, 1, 45_000, 100_000]):
        more = orders(rows, seed=step + 1)
        more = more.set_column(0, "shop", pa.array([f"new {step}", *more["shop"].to_pylist()[1:]]))
        db.append("t", more)
        table = pa.concat_tables([table, more])
        check(other, table, COUNTS, 0)
        check(other, table, MEANS, 0.1)
        assert shown(other)["rows"] <= (len(table) / 5 if size == "20%" else int(size))
        freshness.append(shown(other)["freshness"] == 1)
    assert freshness == [False, False, True, False, True, True]
    assert pa.table(db.sql("SELECT * FROM t"))["weight"].equals(table["weight"])


def test_an_append_leaves_the_earlier_layers_alone(tmp_path):
    db = circa.connect(tmp_path)
    db.load("t", orders(200_000))
    before = set(tmp_path.iterdir())
    db.sql(CREATE)
    layer = set(tmp_path.iterdir()) - before
    db.append("t", orders(40_000, seed=1))
    assert layer < set(tmp_path.iterdir())
    assert shown(db)["freshness"] == 1


def test_a_sample_is_stored_replaced_and_dropped_with_its_table(tmp_path):
    db = circa.connect(tmp_path)
    table = orders(100_000)
    db.load("t", table)
    files = set(tmp_path.iterdir())
    db.sql(CREATE)
    db.sql("CREATE SAMPLE IF NOT EXISTS S ON t STRATIFIED BY f WITH SIZE 5%")
    sql = f"{MEANS} ERROR WITHIN 10%"
    reopened = circa.connect(tmp_path)
    assert shown(reopened) == shown(db)
    assert pa.table(reopened.sql(sql, plan="sample s")) == pa.table(db.sql(sql, plan="sample s"))
    reopened.sql("DROP SAMPLE s")
    assert (rows_of(db, "SHOW SAMPLES"), set(tmp_path.iterdir())) == ([], files)

    db.sql(CREATE)
    db.sql("CREATE SAMPLE by_weight ON t BIASED BY weight WITH SIZE 5%")
    table = orders(120_000, seed=1).select(["f", "price", "shop"])
    db.load("t", table, replace=True)
    assert shown(reopened)["name"] == "s"
    check(reopened, table, MEANS, 0.1)
    db.sql("DROP TABLE t")
    assert not list(tmp_path.glob("*.circa-segment"))


def test_a_sample_of_a_small_table_is_drawn_once_it_grows(db):
    db.load("t", orders(0))
    db.sql(CREATE)
    db.append("t", orders(100))
    assert (shown(db)["rows"], shown(db)["expected_error"]) == (0, None)
    assert db.sql(f"{MEANS} ERROR WITHIN 5%").info["guarantee"] == "exact"
    db.append("t", orders(50_000))
    assert 9000 < shown(db)["rows"] <= 10_020


def test_a_query_of_a_column_that_it_lacks_reads_the_table(db):
    db.load("t", pa.table({"k": np.arange(50_000) % 2, "note": np.arange(50_000).astype(str)}))
    db.sql("CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 100%")
    with pytest.raises(circa.Error, match="lacks a column"):
        db.sql("SELECT k, count(note) FROM t GROUP BY k ERROR WITHIN 5%", plan="sample s")


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("STRATIFIED BY id WITH SIZE 10%", "has 50000 strata, and its SIZE allows only 5000"),
        ("STRATIFIED BY note WITH SIZE 10%", 'column "note" has too many'),
        ("BIASED BY note WITH SIZE 10%", 'cannot bias a sample by "note"'),
        ("BIASED BY di WITH SIZE 10%", 'cannot bias a sample by "di": .*"di"'),
        ("BIASED BY id) + (id WITH SIZE 10%", "expected WITH SIZE"),
        (
            "BIASED BY id * id * id * id * id WITH SIZE 10%",
            'cannot draw sample "bad": .*[Oo]verflow',
        ),
    ],
)
def test_a_failed_creation_changes_nothing(tmp_path, clauses, message):
    db = circa.connect(tmp_path)
    db.load("t", pa.table({"id": range(50_000), "note": np.arange(50_000).astype(str)}))
    files = set(tmp_path.iterdir())
    with pytest.raises(circa.Error, match=message):
        db.sql(f"CREATE SAMPLE bad ON t {clauses}")
    assert (rows_of(db, "SHOW SAMPLES"), set(tmp_path.iterdir())) == ([], files)


def test_an_append_that_a_sample_cannot_take_changes_nothing(tmp_path):
    db = circa.connect(tmp_path)
    db.load("t", pa.table({"x": range(1, 50_001)}))
    db.sql("CREATE SAMPLE fine ON t BIASED BY x WITH SIZE 10%")
    db.sql("CREATE SAMPLE s ON t BIASED BY x * x WITH SIZE 10%")
    before = rows_of(db, "SHOW SAMPLES"), set(tmp_path.iterdir())
    with pytest.raises(circa.Error, match='cannot draw sample "s"'):
        db.append("t", pa.table({"x": range(2**40, 2**40 + 50_000)}))
    assert (rows_of(db, "SHOW SAMPLES"), set(tmp_path.iterdir())) == before
    assert rows_of(db, "SELECT count(*) AS n FROM t") == [{"n": 50_000}]


def test_a_damaged_sample_can_be_dropped(tmp_path):
    db = circa.connect(tmp_path)
    db.load("t", orders(50_000))
    files = set(tmp_path.iterdir())
    db.sql(CREATE)
    lost = min(set(tmp_path.iterdir()) - files)
    lost.unlink()
    db = circa.connect(tmp_path)
    with pytest.raises(circa.Error, match=lost.name):
        db.sql(MEANS)
    db.sql("DROP SAMPLE s")
    assert len(rows_of(db, MEANS)) == 6


def test_advice_serves_the_log_within_the_size(db):
    table = orders(600_000).rename_columns(['the "shop"', "quantity", "price", "weight", "f"])
    db.load("my t", table)
    assert rows_of(db, "ADVISE SAMPLES WITH SIZE 50%") == []
    by_shop = 'SELECT "the ""shop""", avg(price) FROM "my t" WHERE price > 2 GROUP BY 1'
    by_digit = 'SELECT sum(price) FROM "my t" WHERE f IN (1, 2)'
    by_weight = 'SELECT weight, count(*) FROM "my t" GROUP BY 1'
    for sql in 6 * [by_shop] + 3 * [by_digit] + [by_weight]:
        db.sql(f"{sql} ERROR WITHIN 10%")
    db.sql(by_digit)

    def advice(size):
        found = rows_of(db, f'ADVISE SAMPLES ON "my t" WITH SIZE {size}%')
        assert sum(row["rows"] for row in found) <= len(table) * size / 100
        return found

    assert advice(1) == []
    assert [(row["columns"], row["serves"]) for row in advice(20)] == [('the "shop"', 0.6)]
    ample = advice(60)
    assert sum(row["serves"] for row in ample) == pytest.approx(0.9)
    for row in ample:
        db.sql(row["statement"])
    assert sum(sample["share"] for sample in rows_of(db, "SHOW SAMPLES")) <= 0.6
    assert advice(60) == []
