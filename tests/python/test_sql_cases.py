"""Runs the files in tests/sql.

A file is a list of blocks with blank lines between them. Lines that start with # are comments. The
first line of a block says what to do with the others:

  table NAME, append NAME   they are one query for DuckDB, whose rows both engines load
  both                      each is a statement that both engines run
  same                      each is a query whose names, types and values must be DuckDB's
  same in any order         likewise, but the rows may come in any order
  rows                      each is `query => the values of its one row`
  errors                    each is `statement => part of its error message`
  covers BUDGET             each is a query whose intervals under BUDGET must hold DuckDB's answer
"""

from pathlib import Path

import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa

FILES = sorted((Path(__file__).parents[1] / "sql").glob("*.test"))
SEEDS = 20
# At 95% confidence, more misses than this have a chance below 1 in 3,000.
MOST_MISSES = 5


class Session:
    """Each check takes one line, and returns what is wrong with it, or None."""

    def __init__(self, folder):
        self.db = circa.connect(folder, host=False)
        self.db.sql("SET TimeZone = 'UTC'")
        self.oracle = connect_duckdb()

    def run(self, block):
        """The faults that a block shows."""
        header, *lines = block
        action, *arguments = header.split(maxsplit=1)
        if action in ("table", "append"):
            self.load(action, *arguments, "\n".join(lines))
            return []
        faults = []
        for line in lines:
            try:
                fault = getattr(self, action)(line, *arguments)
            except circa.Error as error:
                fault = str(error)
            if fault:
                faults.append(f"{line}\n    {fault}")
        return faults

    def load(self, action, name, query):
        rows = self.oracle.sql(query).to_arrow_table()
        if action == "table":
            self.oracle.register("new_rows", rows).execute(f"CREATE TABLE {name} AS FROM new_rows")
            self.db.load(name, rows)
        else:
            self.oracle.register("new_rows", rows).execute(f"INSERT INTO {name} FROM new_rows")
            self.db.append(name, rows)

    def both(self, sql):
        self.oracle.execute(sql)
        self.db.sql(sql)

    def same(self, sql, any_order=""):
        words = sql.upper()
        ordered = "ORDER BY" in words or not ("GROUP BY" in words or "SELECT DISTINCT" in words)
        truth = ask_duckdb(self.oracle, sql)
        return difference(self.db.sql(sql), truth, ordered=ordered and not any_order)

    def rows(self, line):
        sql, expected = line.split(" => ")
        rows = self.db.sql(sql).text_rows()
        found = [", ".join("NULL" if cell is None else cell for cell in row) for row in rows]
        return None if found == [expected] else f"gave {found}"

    def errors(self, line):
        sql, expected = line.split(" => ")
        try:
            return f"gave {self.db.sql(sql).rows}"
        except circa.Error as error:
            return None if expected in str(error) else f"failed with: {error}"

    def covers(self, sql, budget):
        truth = self.oracle.execute(f"{sql} ORDER BY ALL").fetchall()
        results = (self.db.sql(f"{sql} {budget}", seed=seed) for seed in range(SEEDS))
        misses = sum(not holds(result, truth) for result in results)
        return None if misses <= MOST_MISSES else f"missed in {misses} of {SEEDS} runs"


def holds(result, truth):
    """Whether the result has the true keys, and intervals around the true values."""
    values = [i for i, role in enumerate(result.roles) if role == "value"]

    def holds_value(row, i, true):
        if result.roles[i + 1 : i + 2] != ["lower"] or true is None:
            return row[i] == true
        rounding = 1e-12 * abs(true) if isinstance(true, float) else 0
        return row[i + 1] - rounding <= true <= row[i + 2] + rounding

    return len(result) == len(truth) and all(
        holds_value(row, i, true)
        for row, true_row in zip(sorted(result.rows), truth, strict=True)
        for i, true in zip(values, true_row, strict=True)
    )


def blocks_of(text):
    for block in text.split("\n\n"):
        if lines := [line for line in block.splitlines() if line and not line.startswith("#")]:
            yield lines


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(path, tmp_path):
    session = Session(tmp_path / "db")
    faults = [fault for block in blocks_of(path.read_text()) for fault in session.run(block)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "block",
    [
        ["same", "SELECT x FROM t"],
        ["same", "SELECT sum(x) / 3 FROM t"],
        ["rows", "SELECT 1 => 2"],
        ["errors", "SELECT 1 => 1"],
        ["errors", "SELECT y FROM t => syntax error"],
        ["covers ERROR WITHIN 1%", "SELECT sum(x) FROM t"],
    ],
    ids=" ".join,
)
def test_each_check_can_fail(block, tmp_path):
    session = Session(tmp_path / "db")
    session.run(["table t", "SELECT 1 AS x"])
    session.oracle.execute("UPDATE t SET x = 2")
    assert session.run(block)
