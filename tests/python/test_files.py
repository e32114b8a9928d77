import bz2
import gzip
import io
import json
import lzma
import os
import threading
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import circa
from circa.sources import text_table

pytestmark = pytest.mark.filterwarnings("error")


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


CLEAN = 'a,b\n1,"é, x"\n2,\n'
TABLE = {"a": [1, 2], "b": ["é, x", None]}


@pytest.fixture
def column(read, write):
    """Reads cells as one column of a CSV file."""

    def column(cells, **options):
        content = "x|y\n" + "".join(f"{cell}|y\n" for cell in cells)
        return read(write("t.csv", content), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1", " +2 ", "NA", ""], {}, [1, 2, None, None]),
        (["NA", "DE", ""], {}, ["NA", "DE", None]),
        (["10", "007", "12"], {}, ["10", "007", "12"]),
        (["9223372036854775807", "1"], {}, [2**63 - 1, 1]),
        (["9223372036854775808", "1"], {}, [Decimal(2**63), Decimal(1)]),
        (["9007199254740993", "0.5"], {}, [Decimal(2**53 + 1), Decimal("0.5")]),
        (["0.1234567890123456789"], {}, [Decimal("0.1234567890123456789")]),
        (["0.30000000000000004", "1e3", "-inf"], {}, [0.1 + 0.2, 1000.0, float("-inf")]),
        (["TRUE", "false"], {}, [True, False]),
        (["2024-02-29"], {}, [date(2024, 2, 29)]),
        (
            ["2024-01-02T03:04", "2024-01-03"],
            {},
            [datetime(2024, 1, 2, 3, 4), datetime(2024, 1, 3)],
        ),
        (["2010-06-01 01:00:00+09:00"], {}, [datetime(2010, 5, 31, 16, tzinfo=UTC)]),
        (["10:30:05.25"], {}, [time(10, 30, 5, 250000)]),
        (["01/02/2024", "13/02/2024"], {}, [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/31/2024 2:05 PM"], {}, [datetime(2024, 1, 31, 14, 5)]),
        (["01/02/2024"], {"date_format": "%m/%d/%Y"}, [date(2024, 1, 2)]),
        (["01/02/24"], {"date_format": "%d/%m/%y"}, [date(2024, 2, 1)]),
        (["10:00"], {"types": {"x": "TIME"}, "date_format": "%d/%m/%Y"}, [time(10)]),
        (["20240102"], {"date_format": "%Y%m%d", "types": {"x": "date"}}, [date(2024, 1, 2)]),
        (["1.234,5", "1,50"], {"decimal": ","}, [1234.5, 1.5]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1,50"], {"types": {"X": "varchar"}}, ["1,50"]),
        (["1.5"], {"types": {"x": "DECIMAL(4,2)"}}, [Decimal("1.50")]),
        (["+4915112345678", "5"], {}, ["+4915112345678", "5"]),
        (["1.5", "1234567890123456.5"], {}, [Decimal("1.5"), Decimal("1234567890123456.5")]),
        (["5 May 2024", "1 September 2024"], {}, [date(2024, 5, 5), date(2024, 9, 1)]),
        (["March 3, 2024", "JAN 4, 2024"], {}, [date(2024, 3, 3), date(2024, 1, 4)]),
        (["3 March 24"], {"date_format": "%d %B %y"}, [date(2024, 3, 3)]),
        (["2024.01.31"], {}, [date(2024, 1, 31)]),
        (["31.01.2024 10:00:01.25"], {}, [datetime(2024, 1, 31, 10, 0, 1, 250000)]),
        (["1/31/2024 12:05 AM"], {}, [datetime(2024, 1, 31, 0, 5)]),
        (
            ["2024-01-02 03:00:00 UTC", "2024-01-02 03:00:00 -0100"],
            {},
            [datetime(2024, 1, 2, 3, tzinfo=UTC), datetime(2024, 1, 2, 4, tzinfo=UTC)],
        ),
        (
            ["31/01/2024 10:00 +0100"],
            {"date_format": "%d/%m/%Y %H:%M %z"},
            [datetime(2024, 1, 31, 9, tzinfo=UTC)],
        ),
        (["1", "?"], {"null": ["?"]}, [1, None]),
        (
            ["13/01/2024", "02/01/2024 9:05", "03/01/2024 09:05:01.5"],
            {},
            [
                datetime(2024, 1, 13),
                datetime(2024, 1, 2, 9, 5),
                datetime(2024, 1, 3, 9, 5, 1, 500000),
            ],
        ),
        (
            ["2024-01-02 9:05", "2024-01-02T10:05"],
            {},
            [datetime(2024, 1, 2, h, 5) for h in (9, 10)],
        ),
        (["1/13/2024, 1:05:00\u202fPM"], {}, [datetime(2024, 1, 13, 13, 5)]),
        (["Jan  5 2024  1:05PM"], {}, [datetime(2024, 1, 5, 13, 5)]),
        (["9:30:00", "10:45:00"], {}, [time(9, 30), time(10, 45)]),
        (["0001-01-01 00:00:00.1200000"], {}, [datetime(1, 1, 1, 0, 0, 0, 120000)]),
        (["2024-01-02 00:00:00.000"], {"types": {"x": "DATE"}}, [date(2024, 1, 2)]),
        (["01.02.24"], {"date_format": "%d.%m.%y"}, [date(2024, 2, 1)]),
        (["NA", "13JAN2024"], {"date_format": "%d%b%Y"}, [None, date(2024, 1, 13)]),
        (["2024-01-02"], {"date_format": "%Y-%d-%m"}, [date(2024, 2, 1)]),
        (["9:30 PM"], {"date_format": "%I:%M %p"}, [time(21, 30)]),
        (["01/02/2024 10:00"], {"date_format": "%d/%m/%Y"}, [datetime(2024, 2, 1, 10)]),
        (["01/02/2024"], {"date_format": "%d/%m/%Y %H:%M"}, [date(2024, 2, 1)]),
        (["20240102"], {"date_format": "%Y%m%d"}, [20240102]),
    ],
)
def test_type_keeps_every_value(column, cells, options, values):
    found = column(cells, **options)
    assert found == values
    assert type(found[0]) is type(values[0]) or isinstance(values[0], datetime)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2024", "03/04/2024"], {}, '"01/02/2024".*--date-format %d/%m/%Y'),
        (["2", "1,50"], {}, '"1,50".*--decimal ,'),
        (["2024-01-01", "2024-02-30"], {}, '"2024-02-30", which does not fit its type DATE'),
        (["13/01/2024", "01/13/2024"], {}, '"01/13/2024", which does not fit'),
        (["13/01/2024", "30/02/2024"], {}, '"30/02/2024", which does not fit'),
        (["13/01/2024", "14/01/24"], {}, '"14/01/24", which does not fit'),
        (["13/01/2024 10:00"], {"types": {"x": "DATE"}}, "which does not fit"),
        (["52.123", "52.52"], {"decimal": ","}, '"52.52".*one decimal mark'),
        (["0", "1e-999"], {}, '"1e-999", which does not fit'),
        (["1" * 39], {}, "--type x=DOUBLE"),
        (["1", "1e999"], {}, '"1e999", which does not fit'),
        (["1", "2.5", "3"], {"types": {"x": "INTEGER"}}, '"2.5", which does not fit'),
        (["1.234"], {"types": {"x": "DECIMAL(4,2)"}}, '"1.234", which does not fit'),
        (["0xFF"], {"types": {"x": "TINYINT"}}, '"0xFF", which does not fit'),
        ([2**256 + 5], {"types": {"x": "BIGINT"}}, "which does not fit"),
        ([2**128 + 5], {"types": {"x": "DECIMAL(9,0)"}}, "which does not fit"),
        ([2**128 // 10**10 + 1], {"types": {"x": "DECIMAL(38,10)"}}, "which does not fit"),
        (["2024-01-02 00:00:01"], {"types": {"x": "DATE"}}, "which does not fit"),
        (["13/01/2024 10:00"], {"types": {"x": "TIME"}}, "does not fit its type TIME"),
        (
            ["13/01/2024 10:00"],
            {"types": {"x": "TIMESTAMPTZ"}},
            "does not fit its type TIMESTAMPTZ",
        ),
        (["9:30 PM"], {"types": {"x": "TIMESTAMP"}, "date_format": "%I:%M %p"}, "does not fit"),
        (
            ["13/01/2024 10:00 +0100"],
            {"types": {"x": "TIMESTAMP"}, "date_format": "%d/%m/%Y %H:%M %z"},
            "does not fit",
        ),
        (["13/01/2024", "2024-02-03"], {}, "--type x=VARCHAR"),
        (["100"], {"types": {"x": "DECIMAL(4,2)"}}, r"its type DECIMAL\(4,2\)"),
        (["0001-01-01 00:00:00.0000001"], {}, "which does not fit"),
        (["1"], {"header": 0}, "header takes True or False, not 0"),
        (["1"], {"null": [-999]}, "null takes a list of texts"),
        (["1"], {"types": {"x": int}}, "types takes SQL types"),
        (["1"], {"skip": "1"}, "skip takes a number"),
        (["1"], {"encoding": None}, "encoding takes text"),
        (["1"], {"types": {"x": "money"}}, "cannot read text as money"),
        (["1"], {"types": {"z": "DOUBLE"}}, 'no column "z"'),
    ],
)
def test_value_is_never_guessed(column, cells, options, message):
    with pytest.raises(circa.Error, match=message):
        column(cells, **options)


def test_stray_word_among_numbers_is_reported(column):
    with pytest.warns(UserWarning, match='"x" of t.csv is read as text.*"#DIV/0!".*--null'):
        assert column(["1", "#DIV/0!", "3"]) == ["1", "#DIV/0!", "3"]
    with pytest.warns(UserWarning, match=r'holds "\\x1bx{78}…"'):
        column(["1", "\x1b" + "x" * 9000, "3"])


@pytest.mark.parametrize(("name", "line"), [("t.csv", "{}\n"), ("t.jsonl", '{{"x": {}}}\n')])
def test_late_fraction_is_not_rounded(db, write, name, line):
    header = "x\n" if name == "t.csv" else ""
    db.load("t", write(name, header + line.format(1) * 300_000 + line.format(2.5)))
    assert db.sql("SELECT sum(x), max(x) FROM t").rows == [(300_002.5, 2.5)]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t.csv", 'a,b\n1,"é, x"\n2,\n', {}),
        ("t.CSV", '\ufeff"a";"b"\r\n"1";"é, x"\r\n"2";""', {}),
        ("t.tsv", "\na \tb\n1\té, x\n\n2\t\n", {}),
        ("t.csv", 'a, b\n1, "é, x"\n2, \n', {}),
        ("t.csv", 'Sales\n\na,b\n1,"é, x"\n2,\n', {"skip": 1}),
        ("t.csv", 'a,b\r\n1,"é, x"\n2,\n'.encode("cp1252"), {"encoding": "cp1252"}),
        ("t.csv", "a\tb\n1\té, x\n2\t\n".encode("utf-16"), {"encoding": "utf-16"}),
        ("t.csv.gz", gzip.compress('a,b\n1,"é, x"\n2,\n'.encode(), mtime=0), {}),
        ("t.csv.bz2", bz2.compress(CLEAN.encode()), {}),
        ("t.csv.xz", lzma.compress(CLEAN.encode()), {}),
        ("t.csv.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True), {}),
        ("t.zip", zipped(only=CLEAN), {}),
        ("t.csv", 'a,b\r\n1,"é, x"\n2,\r', {}),
        ("t.csv", 'a,b\n1,"é, x"\n  \n2,\n ', {}),
        ("t.csv", "\ufeffsep=:\r\na:b\r\n1:é, x\r\n2:\r\n", {}),
        ("t.csv", 'a,b,\n1,"é, x",\n2,,\n', {}),
        ("t.csv", ',\na,b\n1,"é, x"\n,\n2,\n,\n', {"empty_rows": False}),
        ("000000_0", CLEAN, {}),
        ("t.v1.2.zip", zipped(only=parquet(**TABLE)), {}),
        ("t.json", '\ufeff[{"a": 1, "b": "é, x"}, {"a": 2}]\r\n', {}),
        ("t.txt", '{"a": 1, "b": "é, x"}\n{"a": 2}', {}),
        ("events", '{"a": 1, "b": "é, x"}\n{"a": 2}', {}),
        ("t.parquet.gzip", parquet(**TABLE), {}),
        ("t.parquet.gz", gzip.compress(parquet(**TABLE), mtime=0), {}),
        ("t.parquet.snappy", parquet(**TABLE), {}),
        ("t.jsonl", '{"a": 1, "b": "é, x"}\n\n{"a": 2}\n', {}),
        ("t.json", '[{"a": 1, "b": "\\u00e9, x"},\n {"b": null, "a": 2}]', {}),
        ("t.parquet", parquet(a=[1, 2], b=["é, x", None]), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dialects_give_one_table(read, write, name, content, options):
    assert read(write(name, content), **options) == TABLE


@pytest.mark.parametrize(
    "title",
    [
        "Sales\n",
        "Sales,\n,\n",
        'Sales; 12" records\n\n',
        '"Sales\nof May"\n\n',
        "# From: shop, north\n# Day: 2024-01-02\n",
        "\ufeff\r\nSales\r\n2024\r\n\r\n",
    ],
)
def test_title_is_left_out_and_reported(read, write, title):
    lines = title.count("\n")
    with pytest.warns(UserWarning, match=f"line {lines + 1}.*--skip {lines} "):
        assert read(write("t.csv", title + CLEAN)) == TABLE
    assert read("t.csv", skip=lines) == TABLE


def test_empty_rows_and_totals_are_reported(read, write):
    write("t.csv", "a,b\nx,\n,\nTotal,1\n,\n")
    with pytest.warns(UserWarning) as warned:
        assert read("t.csv", columns=["b"]) == {"b": [None, 1]}
    empty, totals = (str(each.message) for each in warned)
    assert "2 empty rows are left out. --empty-rows" in empty
    assert "totals" in totals
    assert read("t.csv", empty_rows=True)["a"] == ["x", None, "Total", None]


@pytest.mark.parametrize("kept_bytes", [0, 1 << 30])
def test_late_uneven_line_repeats_no_row(db, write, monkeypatch, kept_bytes):
    monkeypatch.setattr(text_table, "_MOST_KEPT_BYTES", kept_bytes)
    lines = "".join(f"{i},x\n" for i in range(400_000))
    db.load("t", write("t.csv", f'a,b\n{lines} \n-1,"y\r\n \nz"\r\n'))
    found = db.sql("SELECT count(*), count(DISTINCT a), max(b) FROM t").rows
    assert found == [(400_001, 400_001, "y\r\n \nz")]


def test_late_empty_row_is_told_from_one_with_unread_values(db, write):
    write("t.csv", "a,b,c\n" + "1,2,3\n" * 300_000 + ",,\n,,3\n1,2,3\n")
    db.load("t", "t.csv", columns=["b"], empty_rows=False)
    assert db.sql("SELECT count(*), count(b) FROM t").rows == [(300_002, 300_001)]


def test_pipe_is_read(read, write):
    os.mkfifo("pipe")
    writer = threading.Thread(target=write, args=("pipe", CLEAN), daemon=True)
    writer.start()
    assert read("pipe") == TABLE


@pytest.mark.parametrize(
    "content", [CLEAN.encode(), b'{"a": 1}\n{"a": 2, "b": 0}', parquet(**TABLE)], ids=range(3)
)
def test_standard_input_is_a_table(python, tmp_path, content):
    (tmp_path / "in").write_bytes(content)
    sql = "SELECT entropy(#1) e FROM stdin"  # for which it is loaded twice
    with (tmp_path / "in").open("rb") as file:
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        output = python(
            "-m", "circa", "query", sql, "-", "--format=csv", stdin=file, env=environment
        )
    assert output == "e\n1.0\n"
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("name", ["it's", 'a"b', "a.b", "*", "$1", "0", "~/", "x); --", "é 名"])
def test_column_name_is_taken_literally(read, write, name):
    quoted = name.replace('"', '""')
    files = {
        "t.csv": f'"{quoted}",z,y\n1,2,3\n',
        "t.jsonl": json.dumps({name: 1, "z": 2, "y": 3}),
        "t.parquet": parquet(**{name: [1], "z": [2], "y": [3]}),
    }
    for file, content in files.items():
        options = {"header": True} if file == "t.csv" and name.isdigit() else {}
        assert read(write(file, content), columns=[name], **options) == {name: [1]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "it is empty"),
        ("t.csv", "1,2\n3,4\n", "looks like data.*--no-header"),
        ("t.csv", "name\nLee, Ann\nDoe, Jo\n", "line 2 has more fields.*--skip"),
        ("t.csv", "id,,\na,b,c\nd,e,f\n", "--skip"),
        ("t.csv", "a,b\nx,y,z\n1,2,3\n", "line 2 has more fields"),
        ("t.zip", zipped(a=CLEAN, b=CLEAN), "2 files"),
        ("t.csv.xz", lzma.compress(CLEAN.encode())[:-20], ""),
        ("packed", gzip.compress(CLEAN.encode(), mtime=0), "compressed"),
        ("t.csv", "a,b\n1,2\n3\n", "line 3 has fewer fields"),
        ("t.csv", "\n\na,b\n1,2\n3\n", "line 5 has fewer fields"),
        ("t.csv", 'a,b\n1,"x\n2,y\n', "line 2 has a quote that is not closed"),
        ("t.csv", "a;b,c\n1;2,3\n", "--delimiter"),
        ("t.csv", "a;b\n1.234;x\n", '"1.234".*--decimal'),
        ("t.csv", "a,A\n1,2\n", 'two columns named "A"'),
        ("t.csv", b"a\n\xe9\n", "not UTF-8.*--encoding"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 300_000 + b"1,\xe9\n", "not UTF-8.*--encoding"),
        ("t.csv.gz", gzip.compress(b"a\n" + b"1\n" * 300_000, mtime=0)[:-100], ""),
        ("t.jsonl", '{"a": 1}\n{"a":\n', "not JSON"),
        ("t.jsonl", '{"a": 1}\n[2]\n', "must be an object"),
        ("t.jsonl", '{"a": 1}\n{"A": 2}\n', "two columns named"),
        ("t.parquet", parquet(a=[1])[:-9], "as Parquet"),
        ("t.xlsx", "PK", "cannot tell the format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_named_and_changes_nothing(db, write, name, content, message):
    db.load("t", pa.table({"kept": [1]}))
    with pytest.raises(circa.Error, match=f"{name}.*{message}|{message}.*{name}"):
        db.load("t", write(name, content), replace=True)
    assert db.sql("SELECT kept FROM t").rows == [(1,)]


def test_header_options(read, write):
    assert read(write("t.csv", "1,a\n2,b\n"), header=False) == {
        "column1": [1, 2],
        "column2": ["a", "b"],
    }
    assert read(write("t.csv", "2023,\n1,2\n"), header=True) == {"2023": [1], "column2": [2]}
    assert read(write("t.csv", '\ufeff"a\nb",c\n1,2\n')) == {"a\nb": [1], "c": [2]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_break_in_the_first_row_loses_no_row(read, write, end):
    write("t.csv", f'"a\nb";"c\r\nd"{end}x;y{end}z;{end}')
    assert read("t.csv") == {"a\nb": ["x", "z"], "c\r\nd": ["y", None]}
    assert read("t.csv", header=False)["column1"] == ["a\nb", "x", "z"]


def test_other_quoting(read, write):
    write("t.tsv", 'a\tb\n"Big" one\t"\n \n')
    with pytest.raises(circa.Error, match="--quoting none"):
        read("t.tsv")
    assert read("t.tsv", quoting="none") == {"a": ['"Big" one'], "b": ['"']}
    write("t.csv", '"a\\"",b\n"5\\" disk, \\\\",1\n')
    assert read("t.csv", quoting="backslash") == {'a"': ['5" disk, \\'], "b": [1]}


def test_decimal_comma_is_neither_a_separator_nor_applied_to_json_numbers(read, write):
    assert read(write("t.csv", "a\n1,5\n"), decimal=",") == {"a": [1.5]}
    write("t.jsonl", '{"a": 1.234, "b": "1.234,5"}')
    assert read("t.jsonl", decimal=",", types={"b": "DOUBLE"}) == {"a": [1.234], "b": [1234.5]}


def test_long_row(read, write):
    assert read(write("t.csv", "a,b\n1," + "x" * 3_000_000))["b"] == ["x" * 3_000_000]
    with pytest.raises(circa.Error, match="line 2 has over 16,000,000 bytes"):
        read(write("t.csv", "a,b\n1," + "x" * 16_000_001 + "\n"))


def test_json_keeps_strings_big_integers_and_nesting(read, write):
    record = '{"zip": "12345", "id": 123456789012345678901, "a/b": {"c": [1]}, "day": "2024-01-02"}'
    assert read(write("t.jsonl", record)) == {
        "zip": ["12345"],
        "id": [Decimal(123456789012345678901)],
        "a/b": ['{"c":[1]}'],
        "day": [date(2024, 1, 2)],
    }


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [
        ("csv", "a,b\n1,x\n", "B;a\ny;2.5\n"),
        ("jsonl", '{"a": 1, "b": "x"}', '{"b": "y", "a": 2.5}'),
        ("parquet", parquet(a=[1], b=["x"]), parquet(B=["y"], a=[2.5])),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_files_are_matched_by_name_and_widened(read, write, suffix, first, second):
    names = [write(f"in/1.{suffix}", first), Path(write(f"in/2.{suffix}", second))]
    write("in/_SUCCESS", "")
    for source in (names, f"in/*.{suffix}", "in"):
        assert read(source) == {"a": [1, 2.5], "b": ["x", "y"]}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (parquet(a=[1], b=[2]), 'no column "b"'),
        (parquet(a=["x"]), '"a" is string in 2.parquet'),
        (parquet(a=[0.5]), "1.parquet.*9007199254740993"),
    ],
    ids=["names", "types", "values"],
)
def test_files_that_do_not_agree_are_refused(read, write, second, message):
    with pytest.raises(circa.Error, match=message):
        read([write("1.parquet", parquet(a=[2**53 + 1])), write("2.parquet", second)])


@pytest.mark.parametrize("name", ["it's'); --.csv", "t[1].csv", "*.csv", "a=1/t.csv", "\udce9.csv"])
def test_file_name_is_taken_literally(read, write, name):
    write("t1.csv", "a\n0\n")
    assert read(write(name, "a\n7\n")) == {"a": [7]}


def test_unwanted_columns_are_not_read(read, write):
    assert read(write("t.csv", "a,b\n1,01/02/2024\n"), columns=["A"]) == {"a": [1]}
    assert read(write("t.parquet", parquet(b=[[1]], a=[1])), columns=["a"]) == {"a": [1]}
    assert read(pa.table({"b": [[1]], "a": [1]}), columns=lambda name: name < "b") == {"a": [1]}


def test_rows_are_kept_when_no_column_is_wanted(db, write):
    assert (
        db.load("t", write("t.parquet", parquet(nested=[[1], [2]], s=["a", "b"])), columns=[]) == 2
    )


def test_appended_text_takes_the_types_of_the_table(db, write):
    db.load("t", write("1.csv", "zip,price,n\n01234,1.5,1\n"))
    db.append("t", write("2.csv", "zip,price,n\n99999,2,\n"))
    with pytest.raises(circa.Error, match=r'"2\.5"'):
        db.append("t", write("3.csv", "zip,price,n\n1,1,2.5\n"))
    assert db.sql("SELECT * FROM t").rows == [("01234", 1.5, 1), ("99999", 2.0, None)]
