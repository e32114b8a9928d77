import re
import shutil
import sys
import threading
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from matplotlib.figure import Figure

import circa

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)
ROWS = [(1, "x", NOON), (2, None, NOON + timedelta(days=1))]
PANDAS = pd.DataFrame(
    {
        "n": [1, 2],
        "kind": pd.Categorical(["x", None]),
        "seen": pd.date_range("2024-01-01 21:00", periods=2, tz="Asia/Tokyo"),
    }
)


def loaded(db, source, **options):
    db.load("t", source, replace=True, **options)
    return db.sql("SELECT * FROM t")


@pytest.mark.parametrize(
    "make",
    [
        lambda: PANDAS,
        lambda: PANDAS.set_index("n"),
        lambda: PANDAS.set_index("n", drop=False),
        lambda: PANDAS.set_index(["n", "kind"]),
        lambda: PANDAS.drop(columns="n").set_axis(pd.RangeIndex(1, 3, name="n")),
        lambda: PANDAS.set_axis(pd.Index([7, 3])),
        lambda: pl.from_pandas(PANDAS),
        lambda: pl.from_pandas(PANDAS).lazy(),
        lambda: pa.table(PANDAS),
        lambda: ds.dataset(pa.table(PANDAS)),
        lambda: duckdb.from_df(PANDAS),
    ],
)
def test_every_kind_of_frame_loads_alike(db, make):
    result = loaded(db, make())
    assert (result.columns, result.rows) == (["n", "kind", "seen"], ROWS)
    assert loaded(db, make(), columns=["n"]).rows == [(1,), (2,)]
    db.append("t", make(), columns=["n"])
    assert db.sql("SELECT sum(n) FROM t").rows == [(6,)]


def test_pandas_periods_bins_and_unnamed_dates_keep_their_meaning(db):
    frame = pd.DataFrame(
        {"month": pd.period_range("2024-03", periods=1, freq="M"), "bin": pd.cut([1], [0, 5])},
        index=pd.to_datetime(["2020-02-02"]),
    )
    result = loaded(db, frame)
    assert result.columns == ["index", "month", "bin"]
    assert result.rows == [(datetime(2020, 2, 2), datetime(2024, 3, 1), "(0, 5]")]


def objects(*values):
    return pd.Series(values, dtype=object)


@pytest.mark.parametrize(
    ("series", "texts"),
    [
        (pd.Series([1.5, float("nan")]), ["1.5", None]),
        (pl.Series([float("nan"), None]), ["nan", None]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [str(2**60 + 1), None]),
        (pd.Series([0, 7], dtype="Sparse[int64]"), ["0", "7"]),
        (pd.Series(pd.cut([1, 9], [0, 5])), ["(0, 5]", None]),
        (pl.Series(["b", None], dtype=pl.Enum(["b", "a"])), ["b", None]),
        (objects("a", float("nan"), None, pd.NA), ["a", None, None, None]),
        (pl.Series([2**70], dtype=pl.Int128), [str(2**70)]),
        (objects(2**70, None), [str(2**70), None]),
        (objects(Decimal("0.25"), 3), ["0.25", "3.00"]),
        (objects(date(2024, 1, 2), pd.NaT), ["2024-01-02", None]),
        (objects(pd.Timestamp("2024-01-02 00:00:00.000000001")), ["2024-01-02 00:00:00.000000001"]),
    ],
)
def test_a_series_loads_with_its_values(db, series, texts):
    result = loaded(db, series)
    assert result.columns == ["value"]
    assert [text for (text,) in result.text_rows()] == texts


@pytest.mark.parametrize(
    "values",
    [
        (date(2024, 1, 1), datetime(2024, 1, 1, 12)),
        (datetime(2024, 1, 1), NOON),
        (time(12, tzinfo=UTC),),
        (1.5, True),
        (NOON, 5),
        (0.5, 2**60 + 1),
        (2**60 + 1, 0.5),
        (2**70, 0.5),
    ],
)
def test_objects_that_would_change_are_refused(db, values):
    with pytest.raises(circa.Error, match='"value"'):
        db.load("t", objects(*values))


def test_a_bad_frame_is_named(db):
    mixed = pd.DataFrame({"odd": [1, "a"], "n": [1, 2]})
    with pytest.raises(circa.Error, match=r'"odd".*astype'):
        db.load("t", mixed)
    with pytest.raises(circa.Error, match='both named "n"'):
        db.load("t", PANDAS.set_axis(pd.Index([8, 9], name="n")))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        db.load("t", pl.LazyFrame({"a": ["x"]}).cast(pl.Int64))
    for value in ("'12:00:00+05'::TIMETZ", f"{2**128 - 1}::UHUGEINT"):
        with pytest.raises(circa.Error, match=r'"odd".*not supported'):
            db.load("t", duckdb.sql(f"SELECT {value} AS odd"))
    assert db.tables() == []
    assert loaded(db, mixed, columns=["n"]).rows == [(1,), (2,)]


def test_results_become_frames(db):
    db.load("t", pa.table({"k": ["a", "b"], "v": [2**60 + 1, None], "seen": [NOON, NOON]}))
    result = db.sql(
        "SELECT k, sum(v) AS v, max(seen) AS v, INTERVAL '30 days 1 second' AS gap, "
        "sum(v) * 100 AS huge FROM t GROUP BY k ORDER BY k"
    )
    gap = timedelta(days=30, seconds=1)
    first = ("a", 2**60 + 1, NOON, gap, Decimal(100 * (2**60 + 1)))
    frame, polars = result.to_pandas(), result.to_polars()
    assert list(frame.columns) == polars.columns == ["k", "v", "v_", "gap", "huge"]
    assert tuple(frame.iloc[0]) == first
    assert frame["v"].dtype == "Int64"
    assert frame["v"].isna().tolist() == [False, True]
    assert frame.attrs["circa"]["guarantee"] == "exact"
    assert polars.rows() == [first, ("b", None, NOON, gap, None)]
    assert polars["v"].dtype == pl.Int64
    assert result.to_arrow().column_names == result.columns
    assert duckdb.sql("SELECT count(*) FROM result a JOIN result b USING (k)").fetchall() == [(2,)]


def test_a_frame_keeps_what_numpy_cannot_hold(db):
    nan = float("nan")
    db.load("t", pa.table({"x": [nan, None], "y": [1.5, None], "b": [True, None]}))
    result = db.sql(
        "SELECT *, 12345678901234567.89 AS d, INTERVAL 1 MONTH AS m, DATE '0001-01-01' AS day "
        "FROM t"
    )
    frame = result.to_pandas()
    assert frame["x"].isna().tolist() == [False, True]
    assert (frame["y"].dtype, frame["b"].dtype) == ("float64", "boolean")
    assert frame["d"][0] == Decimal("12345678901234567.89")
    assert tuple(frame["m"][0]) == (1, 0, 0)
    assert frame["day"][0] == datetime(1, 1, 1)
    back = loaded(db, frame[["x", "y", "b", "d"]])
    assert list(back.text_rows()) == [row[:4] for row in result.text_rows()]
    with pytest.raises(circa.Error, match=r'"m".*months'):
        result.to_polars()
    with pytest.raises(circa.Error, match="24:00"):
        db.sql("SELECT TIME '24:00:00'").to_polars()


@pytest.mark.parametrize("value", ["'infinity'::DATE", "'-infinity'::TIMESTAMP"])
def test_an_infinite_date_does_not_become_a_far_one(db, value):
    db.load("t", duckdb.sql(f"SELECT {value} AS until"))
    result = db.sql("SELECT * FROM t")
    for convert in (result.to_pandas, result.to_polars):
        with pytest.raises(circa.Error, match=r'"until".*infinite'):
            convert()
    assert duckdb.sql(f"SELECT until = {value} FROM result").fetchall() == [(True,)]


def test_a_period_does_not_become_its_ordinal(db, tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")})
    frame.to_parquet(tmp_path / "months.parquet")
    for source in (pa.table(frame), tmp_path / "months.parquet"):
        with pytest.raises(circa.Error, match=r'"month".*periods'):
            db.load("t", source)


def test_a_plot_reaches_the_ends_of_the_calendar_but_not_of_doubles(db, tmp_path):
    db.load("t", pa.table({"day": [date.min, date(2024, 1, 1), date.max], "x": [1, 2, 1.7e308]}))
    for where in ("true", "x = 1", "x > 2"):
        ax = db.sql(f"SELECT day, 1 FROM t WHERE {where}").plot(ax=Figure().subplots())
        ax.figure.savefig(tmp_path / "days.png")
        left, right = ax.get_xlim()
        assert all(left <= day <= right for day, _ in ax.lines[0].get_xydata())
    with pytest.raises(circa.Error, match=r'"x".*beyond'):
        db.sql("SELECT day, x FROM t").plot(ax=Figure().subplots())


def test_changing_a_frame_leaves_the_result_alone(db):
    result = loaded(db, PANDAS.assign(x=0.5))
    frame = result.to_pandas()
    frame.iloc[0] = frame.iloc[1]
    assert result.to_pandas()["n"].tolist() == [1, 2]
    assert result.to_pandas()["seen"][0] == NOON


def test_an_answer_of_the_host_converts_and_displays():
    db = circa.connect(host=True)
    loaded(db, PANDAS)
    result = db.sql("SELECT kind, product(n) AS p FROM t GROUP BY 1 ORDER BY 1 ERROR WITHIN 5%")
    assert result.info["engine"] == "host"
    assert result.to_pandas()["p"].tolist() == result.to_polars()["p_hi"].to_list() == [1, 2]
    assert "by DuckDB" in result._repr_html_()
    ax = result.plot(ax=Figure().subplots())
    assert [bar.get_height() for bar in ax.patches] == [1, 2]
    assert "the budget went unused" in ax.get_title("right")


def test_an_empty_result_keeps_its_types(db):
    loaded(db, PANDAS)
    result = db.sql("SELECT n, INTERVAL 1 DAY AS gap, n::HUGEINT AS h FROM t WHERE n > 9")
    assert list(result.to_pandas().dtypes) == ["int64", "timedelta64[us]", "int64"]
    assert result.to_polars().dtypes == [pl.Int64, pl.Duration("us"), pl.Int64]


def test_a_load_and_a_query_release_the_interpreter_lock(db, sales):
    """Without forced switches, this thread runs again only when the worker lets go of the lock."""

    class Exported:  # pyarrow itself lets go while it exports
        capsule = sales.__arrow_c_stream__()

        def __arrow_c_stream__(self, requested_schema=None):
            return self.capsule

    def overlaps(work):
        ended = []
        worker = threading.Thread(target=lambda: ended.append(work()))
        worker.start()
        seen = not ended
        worker.join()
        assert ended
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        assert not overlaps(lambda: sum(range(1_000_000)))
        assert overlaps(lambda: db.load("sales", Exported()))
        slow = "SELECT median(ln(price) * quantity), count(DISTINCT price * quantity) FROM sales"
        assert any(overlaps(lambda: db.sql(slow)) for _ in range(20))
    finally:
        sys.setswitchinterval(interval)


def test_the_stubs_match_the_module(python, tmp_path):
    # A copy on its own, so that mypy does not check the whole package first.
    (tmp_path / "circa").mkdir()
    (tmp_path / "circa" / "__init__.pyi").touch()
    shutil.copy(Path(circa.__file__).with_name("_core.pyi"), tmp_path / "circa")
    check = "import circa; from mypy.stubtest import main; main()"
    flags = ("--concise", "--ignore-disjoint-bases")
    reported = python("-c", check, "circa._core", *flags, cwd=tmp_path).splitlines()
    # Every class and function of nanobind differs from Python's own in these ways, and
    # stubtest does not take Final to mean read-only.
    nanobind = re.compile(
        r"metaclass differs|__nb_enum__|is not a function|__init__ is inconsistent|is read-only"
        r"|stub is a staticmethod"
    )
    assert "circa._core.simd_target is not a function" in reported  # so it has run
    assert [line for line in reported if not nanobind.search(line)] == []


def test_importing_and_showing_a_result_needs_no_large_library(python):
    python(
        "-c",
        "import circa, sys; circa.connect().sql('SELECT 1')._repr_html_()\n"
        "assert not {'pyarrow', 'duckdb', 'matplotlib', 'pandas', 'polars'} & set(sys.modules)",
    )
