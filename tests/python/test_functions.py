"""Every function and cast against DuckDB: the type, each value, and which rows fail.

In an expression, $name stands for a column of awkward values, and $name.2 for a second one. The
expression is computed on all their combinations.
"""

import itertools
import math
import re

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from awkward_values import COLUMNS
from duckdb_oracle import TYPE_NAMES, connect_duckdb

import circa

COLUMN = re.compile(r"\$(\w+)(\.\d)?")
NOT_LOADED = {"HUGEINT", "INTERVAL"}  # these are loaded as text, and cast in the query


def each(templates, *choices):
    """Fills the templates, which are separated by semicolons, with all combinations of words."""
    combinations = list(itertools.product(*(choice.split() for choice in choices)))
    return [
        template.strip().format(*words)
        for template in templates.split(";")
        for words in combinations
    ]


class Engines:
    def __init__(self, zone):
        self.oracle, self.db, self.tables = connect_duckdb(), circa.connect(), {}
        self.oracle.execute("SET threads = 1")
        self.oracle.execute(f"SET TimeZone = '{zone}'")
        self.db.sql(f"SET TimeZone = '{zone}'")

    def table_of(self, kinds):
        if kinds not in self.tables:
            name = f"t{len(self.tables)}"
            values = [[None, *map(str, COLUMNS[kind][1])] for kind in kinds]
            rows = list(itertools.product(*values))
            texts = {f"c{i}": [row[i] for row in rows] for i in range(len(kinds))}
            self.oracle.register("texts", pa.table({"id": range(len(rows)), **texts}))
            types = [COLUMNS[kind][0] for kind in kinds]
            casts = "".join(
                f", c{i}::{'VARCHAR' if sql_type in NOT_LOADED else sql_type} AS c{i}"
                for i, sql_type in enumerate(types)
            )
            self.oracle.execute(f"CREATE TABLE {name} AS SELECT id {casts} FROM texts")
            self.db.load(name, self.oracle.table(name).to_arrow_table())
            self.tables[kinds] = name, rows
        return self.tables[kinds]

    def difference(self, expression):
        names = sorted(set(COLUMN.findall(expression)))

        def column(match):
            name, sql_type = f"c{names.index((match[1], match[2] or ''))}", COLUMNS[match[1]][0]
            return f"CAST({name} AS {sql_type})" if sql_type in NOT_LOADED else name

        table, rows = self.table_of(tuple(kind for kind, _ in names))
        sql = COLUMN.sub(column, expression)
        try:
            wanted_type = str(self.oracle.sql(f"SELECT {sql} FROM {table}").types[0])
            text = f"coalesce(CAST(({sql}) AS VARCHAR), 'NULL')"
            wanted = dict(self.oracle.execute(f"SELECT id, TRY({text}) FROM {table}").fetchall())
        except duckdb.Error:
            wanted_type, text, wanted = None, sql, {}
        good = [row for row, value in wanted.items() if value is not None]
        bad = [row for row, value in wanted.items() if value is None]

        def ask(ids, output=text):
            chosen = ", ".join(map(str, ids))
            return self.db.sql(f"SELECT id, {output} FROM {table} WHERE id IN ({chosen})")

        def fails(ids):
            try:
                ask(ids)
            except circa.Error as error:
                return str(error)
            return None

        if wanted_type is None:
            return None if fails(range(len(rows))) else "DuckDB refuses it"
        if accepted := [rows[row] for row in bad if not fails([row])]:
            return f"DuckDB fails on {accepted[:3]}"
        if all(wanted[row] == "NULL" for row in good) and bad:
            return None
        if error := fails(good):
            return error
        found_type = ask(good, sql).types[1]
        wanted_type = TYPE_NAMES.get(wanted_type, wanted_type)
        if wanted_type not in (found_type, "NULL"):
            return f"has type {found_type}, expected {wanted_type}"
        ids, values = (column.to_pylist() for column in pa.table(ask(good)).columns)
        wrong = [
            f"{value!r} for {rows[row]}, expected {wanted[row]!r}"
            for row, value in zip(ids, values, strict=True)
            if not same(value, wanted[row], wanted_type)
        ]
        return "; ".join(wrong[:3]) if sorted(ids) == sorted(good) else "rows are missing"


def same(found, wanted, sql_type):
    """The sign of NaN and the last bit of a C library's result are up to the platform."""
    if found == wanted or {found, wanted} == {"nan", "-nan"}:
        return True
    if sql_type not in ("FLOAT", "DOUBLE") or "NULL" in (found, wanted):
        return False
    if sql_type == "FLOAT":  # DuckDB prints some with more digits than they need
        return np.float32(found) == np.float32(wanted)
    return float(found) != float(wanted) and math.isclose(
        float(found), float(wanted), rel_tol=1e-15
    )


INTEGERS = "$i8 $i32 $i64 $i128 $u8 $u32 $u64"
NUMBERS = f"{INTEGERS} $f $d $d4 $d18 $d38"
OTHERS = "$i16.2 $i64.2 $u8.2 $u64.2 $f.2 $d4.2 $d18.2 $d38.2"
CONSTANTS = "2 -1 300 3000000000 1.25 0.499 2.5e0 NULL"
NUMBER_TYPES = "BOOLEAN TINYINT INT BIGINT HUGEINT UINTEGER UBIGINT FLOAT DOUBLE"
DECIMAL_TYPES = "DECIMAL(2,2) DECIMAL(4,1) DECIMAL DECIMAL(38,20)"
TIME_TYPES = "DATE TIME TIMESTAMP TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ"
DATES = "$dt $ts $ts_s $ts_ns $tz"
PERIODS = "millennium century decade year quarter month week day hour minute second millisecond"
PARTS = f"{PERIODS} microsecond dayofweek isodow dayofyear isoyear yearweek era epoch julian"

CASES = {
    "literals": each(
        "{}",
        "1 -2147483648 2147483648 9223372036854775808 0.50 .5 -00.5 1e2 1e15 1e16 1e-5 pi() 'a' "
        "0.12345678901234567890123456789012345678 "
        "'-1e-400'::DOUBLE 1.2345678901234567890123456::DOUBLE",
    ),
    "arithmetic": each("{} {} {}", NUMBERS, "+ - * / // %", f"{OTHERS} 2 -1 1.25"),
    "comparison": each("{} {} {}", NUMBERS, "= <", OTHERS),
    "comparison with constants": each("{0} {1} {2}", NUMBERS, "= <> < <= > >=", CONSTANTS)
    + each("{} {} {}", "16777216e0 0.1e0 1e39 'nan'::DOUBLE 16777216::FLOAT", "= < >=", "$i64 $f"),
    "in and between": each(
        "{0} IN (1, 2.5, 300); {0} NOT IN (7, NULL); {0} IN (25e0, 0.1e0); {0} IN ($n, 2);"
        "{0} BETWEEN -1 AND 2.5; {0} NOT BETWEEN $n AND 7; {0} IS DISTINCT FROM $n",
        "$i8 $i64 $u64 $f $d $d4 $d18",
    )
    + each("$s IN ('a', 'héllo', ''); $s < $s.2; $s >= 'abc'; $iv < $iv.2; $iv = '30 days'")
    + each("$iv IN ('1 day', '1 month'); $numeral = 12; $s < 1; $b = 1; $i32 = '7'; $dt < 1"),
    "logic": each("$b AND $b.2; $b OR $b.2 OR $b.3; NOT ($b AND NOT $b.2); $b IS NOT TRUE; NOT $n")
    + each("$b AND NULL; $b OR NULL; $d IS NULL; NOT $d < 1; $b < $b.2"),
    "choices": each("coalesce({0}, {1}); greatest({0}, {1})", NUMBERS, "$u8.2 $f.2 $d4.2 300")
    + each("least({0}, {0}.2); nullif({0}, {0}.2); if($b, {0}, {0}.2)", "$i8 $d $d38 $s $dt $tz")
    + each("CASE WHEN $n > 0 THEN 100 // $n WHEN $n < -2 THEN $d4 END; ifnull($s, 'none')")
    + each("CASE $n WHEN 1 THEN 'a' WHEN 2 THEN $s ELSE '' END; greatest($n, 1, $i8, NULL)")
    + each("coalesce($s, 1); coalesce($dt, $ts); coalesce($n, 1 // 0)"),
    "number casts": each(
        "CAST({0} AS {1})", f"{NUMBERS} $b $numeral", f"{NUMBER_TYPES} {DECIMAL_TYPES} VARCHAR"
    )
    + each("TRY_CAST({} AS {})", "$d $i64 $numeral", "TINYINT FLOAT DECIMAL(4,1) TIME"),
    "one number": each(
        "{}({})", "- + abs sign round trunc floor ceil isnan isinf isfinite", NUMBERS
    )
    + each("{}({}, {})", "round trunc", NUMBERS, "1 0 -1 -18 $n"),
    "maths": each(
        "{}($d)",
        "sqrt cbrt exp ln log log2 log10 sin cos tan cot asin acos atan sinh cosh tanh asinh acosh "
        "atanh degrees radians gamma lgamma",
    )
    + each("{}($d, $d.2)", "pow power log atan2 mod")
    + each("@ $d4; ceiling($d4); $n ^ $d4; sqrt($i64); sqrt($s)"),
    "bits": each("~{0}; {0} & {0}.2; {0} | 5; xor({0}, $i8); {0} << $n; {0} >> $n", INTEGERS)
    + each("{}($i32, {})", "gcd lcm", "$n $u32"),
    "text": each(
        "{}($s)", "length strlen lower upper reverse trim ltrim rtrim ascii unicode char_length"
    )
    + each("{}($s, $n)", "left right substring substr repeat")
    + each("{}($s, $piece)", "contains starts_with ends_with instr strpos trim ltrim rtrim concat")
    + each("{}($s, $piece, $piece.2)", "replace translate concat_ws")
    + each("substring($s, $n, $n.2); substring($s FROM $n FOR 2); split_part($s, $piece, $n)")
    + each("lpad($s, $n, $piece); rpad($s, $n, $piece); position($piece IN $s); chr($i32)")
    + each("{}($s)", "len character_length lcase ucase")
    + each("{}($s, $piece)", "prefix suffix")
    + each("$s || $piece; $d4 || $dt; concat($b, '-', $f); trim(BOTH 'a' FROM $s); length($n)"),
    "patterns": each("$s {} $pattern", "LIKE ILIKE")
    + each("$s NOT LIKE '{}'", "a% %c %b% a_c")
    + each("$s LIKE $pattern ESCAPE '!'; $s ILIKE 'A!_%' ESCAPE '!'; $s LIKE 'a' ESCAPE 'xy'")
    + each(
        "regexp_matches($s, '{0}'); regexp_matches($s, '{0}', 'is'); regexp_full_match($s, '{0}');"
        r"regexp_extract($s, '{0}'); regexp_extract($s, '{0}', 1);"
        r"regexp_replace($s, '{0}', '<\0>');"
        "regexp_replace($s, '{0}', '', 'g'); $s ~ '{0}'; $s !~* '{0}'",
        r"a.b (b+)c ^.$ \pL* (",
    )
    + each("regexp_matches($s, $piece); regexp_matches($s, 'a', 'g'); regexp_extract($s, 'a', 10)"),
    "intervals": each("CAST($span_text AS INTERVAL); -$iv; $iv + $iv.2; $iv - $iv.2; $n * $iv")
    + each("$iv {} {}", "* /", "$n $d4")
    + each("{}($iv)", "year quarter month day hour minute second millisecond decade epoch")
    + each("to_{}($n)", "millennia centuries decades quarters microseconds")
    + each("to_{}($i32)", "years months weeks days hours minutes seconds milliseconds")
    + each("to_seconds($d4); $tm + $iv; $tm - $iv; $dt + $tm; INTERVAL '90' DAY"),
    "calendar": each("{}($old)", f"{PARTS} last_day dayname")
    + each("date_trunc('{}', $old)", PERIODS)
    + each("{}($tm)", "hour minute second microsecond epoch epoch_ms year")
    + each("$dt + $i32; $n + $dt; $dt - $n; $dt - $old; $dt + $i64; $old + $iv; make_date($i16)")
    + each("make_date(2023 + $b::INT, $n, $n.2); make_time($n, $n.2, $d4); make_timestamp($n)")
    + each("make_timestamp(2024, 2, $n, 1, 2, $d4); epoch_ms($i32); date_diff('hour', $tm, $tm.2)"),
}

ZONED_CASES = {
    "casts": each("CAST({} AS {})", f"{DATES} $tm $time_text", f"{TIME_TYPES} VARCHAR")
    + each("{} AT TIME ZONE '{}'", "$dt $ts $tz", "UTC europe/london UTC+2 Nowhere")
    + each("to_timestamp($d); to_timestamp($d18); $tz || ''"),
    "comparison": each("{} {} {}", "$dt $ts $ts_s $tz", "= <", "$dt.2 $ts.2 $tz.2")
    + each(
        "{0} {1} '2024-03-10'; {0} {1} TIMESTAMP '2024-03-10 02:30:00.5';{0} {1} DATE '2024-03-10'",
        DATES,
        "= < >=",
    ),
    "parts": each("{}({})", f"{PARTS} last_day dayname monthname epoch_ms epoch_us", DATES)
    + each("extract({} FROM $tz)", "year dow doy epoch timezone timezone_hour timezone_minute")
    + each("date_part('mins', $ts); date_part('fortnight', $ts); epoch_ns($ts_ns); year($n)"),
    "periods": each("date_trunc('{}', {})", f"{PERIODS} isoyear", DATES)
    + each("date_diff('{0}', {1}, {1}.2)", f"{PERIODS} isoyear", "$dt $ts $tz")
    + each(
        "time_bucket(INTERVAL '{0} {1}', {2});"
        "time_bucket(INTERVAL '{0} {1}', {2}, INTERVAL '1 day');"
        "time_bucket(INTERVAL '{0} {1}', {2}, DATE '2001-02-03')",
        "0 5",
        "minutes weeks months",
        "$dt $ts $tz",
    ),
    "arithmetic": each("{} {} $iv", DATES, "+ -")
    + each("{0} - {0}.2; {0} - $dt.2; INTERVAL '1 month' + {0}", DATES)
    + each("$ts + '1 day'; $ts + 1; $ts + $ts.2; date_add($dt, INTERVAL '1 hour')"),
    "formats": each(
        "strftime({}, '{}')",
        DATES,
        "%a,%A,%w,%u,%d,%-d,%b,%B,%m,%y,%Y %H,%I,%-I,%p,%M,%S,%f,%g,%n "
        "%z,%Z,%j,%U,%W,%V,%G,%c,%% %Q",
    )
    + each(
        "strptime(strftime($ts, '{0}'), '{0}'); try_strptime($time_text, '{0}')",
        "%Y-%m-%d %c %Y%m%d %x_%X.%f %x_%X.%n %c%z %d/%b/%y,%I:%M%p %A,%B,%Y %Y-%j %H:%M",
    )
    + each("strptime($time_text, '%Y-%m-%d %H:%M:%S %Z'); strptime($time_text, '%Y-%m-%d')"),
}


# Circa answers where DuckDB fails, or the other way round. The manual lists these.
EXEMPT = {
    "CAST($ts_ns AS TIMESTAMP_S)",
    *each("epoch_ms({})", "$ts_s $ts_ns"),
    *each("$i128 * {}", "$d4.2 $d18.2 $d38.2"),
}


def check(zone, expressions):
    engines = Engines(zone)
    expressions = [sql for sql in expressions if sql not in EXEMPT]
    differences = [f"{sql}: {found}" for sql in expressions if (found := engines.difference(sql))]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(
    "sql",
    [
        "DATE 'infinity'",
        "TRY_CAST(s AS TIMESTAMP)",
        "try_strptime(s, '%Y')",
        "date_part(s, DATE '2024-01-01')",
        "random()",
        "CAST(s AS BLOB)",
    ],
)
def test_refuses_what_it_does_not_support(db, sql):
    db.load("t", pa.table({"s": ["-infinity"]}))
    with pytest.raises(circa.Error, match=r"not supported|must be a constant"):
        db.sql(f"SELECT {sql} FROM t")


@pytest.mark.parametrize("family", CASES)
def test_agrees_with_duckdb(family):
    check("UTC", CASES[family])


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("family", ZONED_CASES)
def test_agrees_with_duckdb_in_zone(family, zone):
    check(zone, ZONED_CASES[family])
