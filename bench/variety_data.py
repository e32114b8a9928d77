"""The generated tables of the part `variety`. Every value is a hash of its row's number."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from circa.sources.duck import connect_offline

_BATCH_ROWS = 1 << 20
_WIDE_COLUMNS = 100

_MACROS = """
CREATE MACRO pick(i, salt, n) AS (hash(i * 1009 + salt) % n)::BIGINT;
CREATE MACRO unit(i, salt) AS ((hash(i * 1009 + salt) >> 11) + 1) / 9007199254740992.0::DOUBLE;
CREATE MACRO skewed(i, salt, n) AS floor(pow(unit(i, salt), 3) * (n - 0.001))::BIGINT;
CREATE MACRO word(k) AS ['alpha', 'Bridge', 'cloud', 'delta', 'Engine', 'forest', 'garden',
  'harbour', 'Island', 'jungle', 'kernel', 'lemon', 'Market', 'night', 'orange', 'paper', 'quartz',
  'River', 'stone', 'timeout', 'under', 'violet', 'Window', 'yellow', 'zebra', 'error', 'café',
  'retry', 'Search', 'basket', 'login', 'offer'][1 + k % 32];
CREATE MACRO city_of(k) AS word(k) || ' ' || word(k // 32) || ' ' || (k // 1024);
CREATE MACRO email_of(k) AS
  word(pick(k, 1, 32)) || '.' || k || '@' || lower(word(pick(k, 2, 32))) || '.example';
CREATE MACRO session_of(k) AS (hash(k) >> 1)::BIGINT;
"""


def _wide_column(n: int) -> str:
    kinds = (f"pick(i, {n}, 1000)", f"unit(i, {n})", f"pick(i, {n}, 1000000000)")
    return f"{(*kinds, f'word(pick(i, {n}, 32))')[n % 4]} AS c{n}"


def _definitions(rows: int) -> dict[str, str]:
    users, sessions = max(rows // 5, 1), max(rows // 3, 1)
    return {
        "events": f"""
SELECT i AS id, pick(i, 1, {users}) AS user_id, session_of(pick(i, 2, {sessions})) AS session_id,
  pick(i, 3, 50000) AS product, 1 + pick(i, 4, 50) AS quantity,
  TIMESTAMP '2023-01-01' + to_seconds(i * 63072000 // {rows} + pick(i, 5, 3600)) AS seen,
  DATE '2015-01-01' + pick(i, 6, 3650)::INTEGER AS due,
  'C' || skewed(i, 7, 200) AS country, city_of(skewed(i, 8, 20000)) AS city,
  email_of(user_id) AS email,
  'https://' || lower(word(pick(i, 9, 32))) || '.example/' || word(pick(i, 10, 32)) || '/'
    || word(pick(i, 11, 32)) || '?ref=' || hex(hash(i)) AS url,
  word(pick(i, 12, 32)) || ' ' || word(pick(i, 13, 32)) || ' ' || pick(i, 14, 100000) || ' '
    || repeat(word(pick(i, 15, 32)) || ' ', pick(i, 16, 8)) || word(pick(i, 17, 32)) AS message,
  pick(i, 18, 10000000)::VARCHAR AS digits,
  unit(i, 19) * 200 - 100 AS x, -ln(unit(i, 20)) * 10 + 0.001 AS y,
  (pick(i, 21, 1000000) * 0.01)::DECIMAL(12, 2) AS price,
  (pick(i, 22, 1000000000000)::DECIMAL(18) * 1000000.000001::DECIMAL(20, 6))::DECIMAL(30, 6)
    AS balance,
  CASE WHEN pick(i, 23, 10) = 0 THEN pick(i, 24, 100000) END AS bonus,
  CASE WHEN pick(i, 25, 10) < 3 THEN unit(i, 26) END AS score,
  CASE WHEN pick(i, 27, 2) = 0 THEN word(pick(i, 28, 32)) END AS tag
FROM range({rows}) AS t(i)""",
        "wide": f"""
SELECT i AS id, {", ".join(map(_wide_column, range(_WIDE_COLUMNS)))}
FROM range({max(rows // 20, 1)}) AS t(i)""",
        "users": f"""
SELECT i AS u_id, email_of(i) AS u_email, 18 + pick(i, 30, 70) AS age,
  word(pick(i, 31, 8)) AS plan, unit(i, 32) AS weight
FROM range({users}) AS t(i)""",
        "sessions": f"""
SELECT session_of(i) AS s_id, word(pick(i, 33, 5)) AS device, pick(i, 34, 3600) AS seconds
FROM range({sessions}) AS t(i)""",
        "cities": """
SELECT city_of(i) AS c_name, 'R' || pick(i, 35, 40) AS region FROM range(20000) AS t(i)""",
        "labels": """
SELECT pick(i, 36, 50000) AS l_product, word(pick(i, 37, 32)) AS label, unit(i, 38) AS strength
FROM range(150000) AS t(i)""",
    }


def provide(cache: Path, rows: int) -> Path:
    """The folder with a Parquet file for each table, which is written if need be."""
    folder = cache / f"variety-{rows}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        session = connect_offline()
        session.execute(_MACROS)
        # An interrupted run must not leave half the files in the cache.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fresh = Path(scratch, "tables")
            fresh.mkdir()
            for table, sql in _definitions(rows).items():
                session.sql(sql).write_parquet(str(fresh / f"{table}.parquet"))
            fresh.rename(folder)
    return folder


def open_table(path: Path) -> pa.RecordBatchReader:
    file = pq.ParquetFile(path, pre_buffer=False)
    return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(_BATCH_ROWS))
