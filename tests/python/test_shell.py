import fcntl
import io
import math
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyarrow as pa
import pyte
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

import circa
from circa.cli import main
from circa.cli.chart import bars
from circa.cli.shell.completion import ShellCompleter
from circa.cli.shell.script import entries_of

ODD = "a\x1b[2Jb"


@pytest.fixture
def script(capsys, monkeypatch, write):
    write("shop.csv", "item,price\ntea,2.5\ncake,4\n")

    def script(text, *arguments, status=0):
        data = text.encode() if isinstance(text, str) else text
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        found = main(["shell", *arguments])
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return script


def test_only_a_bare_semicolon_ends_a_statement():
    statements = [
        "SELECT ';''\n.quit\n;'",
        'SELECT 1 AS ";"""',
        "SELECT /* ; /* ; */\n; */ -- ;\n.5",
        "SELECT $$;$$, $a$ $$; $a$, $1, E'\\';'",
    ]
    text = f"-- a;\n.schema it's\n{';'.join(statements)};; /* b */\n.tables;\nSELECT 2"
    expected = [".schema it's", *statements, ".tables", "SELECT 2"]
    assert list(entries_of(text.splitlines(keepends=True))) == expected


def test_a_script_runs_up_to_its_first_mistake(script):
    text = "SELECT sum(price)\nFROM shop; SELECT 2 AS b;\nSELECT nope FROM shop; SELECT 3;"
    output = script(text, "shop.csv", "--format", "csv", status=1)
    assert output.out.split() == ["sum(price)", "6.5", "b", "2"]
    assert "nope" in output.err


def test_dot_commands(script, write):
    write("my file.csv", f"{ODD}\n{ODD}\nz\n")
    text = ".load 'my file.csv' t\n.tables\n.schema T\n.rows 1\nSELECT * FROM t;\n.help\n.quit\nno;"
    output = script(text, "shop.csv").out
    assert re.search(r"^shop +2 +2\nt +2 +1$", output, re.MULTILINE)
    assert re.search(r"^t +a\\x1b\[2Jb +VARCHAR$", output, re.MULTILINE)
    assert "... and 1 more" in output
    assert ".load FILE [TABLE]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".nope", "no command .nope"),
        (".load", "write it as: .load FILE"),
        (".load 'a", "no closing quotation"),
        (".schema nope", 'no table "nope"'),
        (".rows -1", "whole number"),
        (b"SELECT '\xff';", "not UTF-8"),
    ],
)
def test_mistakes_are_named(script, text, message):
    assert message in script(text, status=1).err


def test_files_and_a_folder_stay_apart(script):
    circa.connect("db").load("kept", pa.table({"n": [1, 2, 3]}))
    text = (
        "SET TimeZone = 'Asia/Tokyo'; DELETE FROM kept WHERE n = 1; SELECT sum(n) AS n FROM kept;"
        "SELECT max(TIMESTAMPTZ '2024-01-01 00:00:00+00')::VARCHAR AS t FROM shop;"
    )
    output = script(text, "shop.csv", "--db", "db", "--format", "csv").out
    assert output.splitlines()[2:] == ["n", "5", "t", "2024-01-01 09:00:00+09"]
    assert [(table.name, table.rows) for table in circa.connect("db").tables()] == [("kept", 2)]
    joined = script("SELECT 1 FROM shop, kept", "shop.csv", "--db", "db", status=1)
    assert "cannot join a file" in joined.err


def test_the_host_answers_on_files_and_on_a_folder(script):
    circa.connect("db").load("kept", pa.table({"n": [2, 3]}))
    text = "FROM shop SELECT product(price) AS p; FROM kept SELECT product(n) AS p;"
    output = script(text, "shop.csv", "--db", "db", "--format", "csv")
    assert output.out.split() == ["p", "10.0", "p", "6.0"]
    assert output.err.count("by DuckDB") == 2
    script(text, "shop.csv", "--db", "db", "--no-host", status=1)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sele|", ["select"]),
        ("SELECT 1 ERROR WITHI|", ["WITHIN"]),
        ("SELECT * FROM s|", ["sales", "shops"]),
        ("SELECT pr| FROM sales", ["price"]),
        ("SELECT pr|", ["price", "profit"]),
        ("SELECT shops.| FROM sales, shops", ["profit", '"order"', '"Unit ""x"""']),
        ('SELECT "un|', ['"Unit ""x"""']),
        ("SELECT 'pr|", []),
        (".sc|", [".schema"]),
        (".schema sa|", ["sales"]),
        (".load my|", ["'my file.csv'"]),
    ],
)
def test_completion(db, write, typed, offered):
    write("my file.csv", "")
    db.load("sales", pa.table({"price": [1]}))
    db.load("shops", pa.table({"profit": [1], "order": [1], 'Unit "x"': [1]}))
    completer = ShellCompleter(lambda: {table.name: table for table in db.tables()})
    document = Document(typed.replace("|", ""), typed.index("|"))
    assert [each.text for each in completer.get_completions(document, CompleteEvent())] == offered


def test_bars_are_shaded_between_their_limits():
    intervals = [(8, 6, 10), (-4, -5, -3), (5, 5, 5), (2, 1, math.nan), [math.nan] * 3]
    assert bars(intervals, 15) == ["     ██████░░░░", "░░███", "     █████", "     █░░░░░░░░░", ""]


class Terminal:
    """The shell, as a terminal of 100 columns shows it."""

    def __init__(self, *arguments):
        self.screen = pyte.Screen(100, 50)
        self._stream = pyte.ByteStream(self.screen)
        self._end, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 50, 100, 0, 0))
        self.screen.write_process_input = self.type
        self.process = subprocess.Popen(
            ["setsid", "--ctty", sys.executable, "-m", "circa", "shell", *arguments],
            stdin=device,
            stdout=device,
            stderr=device,
            env=os.environ | {"TERM": "xterm", "CIRCA_HISTORY": "history"},
        )
        os.close(device)

    def type(self, keys):
        os.write(self._end, keys.encode())

    def wait_for(self, pattern):
        deadline = time.monotonic() + 40
        while True:
            shown = "\n".join(line.rstrip() for line in self.screen.display).rstrip()
            if match := re.search(pattern, shown, re.DOTALL):
                return match
            assert time.monotonic() < deadline, shown
            if select.select([self._end], [], [], 1)[0]:
                self._stream.feed(os.read(self._end, 1 << 16))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._end)


def test_a_session_on_a_terminal(write, sales):
    db = circa.connect("db")
    db.load("sales", sales)
    db.load("odd", pa.table({ODD: [ODD]}))
    # True of every row, and takes many seconds to find that out.
    slow = "regexp_replace(repeat(price || region || quantity, 99), '[0-4]', '', 'g') <> ''"
    truth = sales.group_by("region").aggregate([("price", "mean")]).sort_by("region")[1][0].as_py()
    terminal = Terminal("--db", "db", "--threads", "1")
    try:
        terminal.wait_for(r"circa>$")
        terminal.type("SELECT *\rFROM od\t")
        terminal.wait_for(r"\.\.\. FROM odd$")
        terminal.type(";\r")
        terminal.wait_for(r"\n(a\\x1b\[2Jb)\n-+\n\1\n\(exact.*circa>$")
        terminal.type("SELECT nope;\r")
        terminal.wait_for(r"circa: error: .*circa>$")

        terminal.type(f"SELECT region, avg(price) FROM sales WHERE {slow} GROUP BY 1 ORDER BY 1;\r")
        terminal.wait_for(r"east .* to .*█.*not final")
        terminal.type("\x03")
        kept = terminal.wait_for(r"east +\S+ +(\S+) to (\S+) .*not final.*Stopped\.\ncirca>$")
        assert float(kept[1]) < truth < float(kept[2])
        assert kept.string.count("east") == 1

        terminal.type("\x1b[A")
        terminal.wait_for(r"Stopped\.\ncirca> SELECT region")
        terminal.type("\x03")
        terminal.wait_for(r"circa>$")
        terminal.type("\x04")
        assert terminal.process.wait(60) == 0
    finally:
        terminal.close()
    assert "+FROM odd;" in Path("history").read_text()
    assert Path("history").stat().st_mode & 0o077 == 0
