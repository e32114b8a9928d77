import functools
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import circa

# A comparison with DuckDB must never be DuckDB against itself, so a test has to ask for the host.
circa.connect = functools.partial(circa.connect, host=False)
# A shell's background job starts with SIGINT ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def db():
    return circa.connect()


@pytest.fixture(scope="session")
def sales():
    """Large enough to be sampled."""
    random = np.random.default_rng(1)
    rows = 600_000
    return pa.table(
        {
            "region": pa.array(["east", "north", "south"]).take(random.integers(3, size=rows)),
            "price": random.integers(100, 10_000, rows) / 100,
            "quantity": random.integers(1, 10, rows),
        }
    )


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def read(db, write):
    """Loads a source from the fresh working folder as the table `t`, and returns its columns."""

    def read(source, **options):
        db.load("t", source, replace=True, **options)
        return pa.table(db.sql("SELECT * FROM t")).to_pydict()

    return read


@pytest.fixture
def python():
    """Runs a new interpreter, which must succeed, and returns its output."""

    def python(*arguments, **options):
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python
