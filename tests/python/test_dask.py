"""Shards on worker processes."""

import os
import shutil
import signal

import pyarrow as pa
import pytest

import circa
from bench.answers import holds, to_answer
from bench.shards_part import local_client
from circa.dask import Shards

REGIONS = pa.table({"region": ["east", "north", "south"], "zone": [1, 1, 2]})
SQL = "SELECT zone, sum(quantity), count(*) FROM sales JOIN regions USING (region) GROUP BY 1"
ORDERED = f"{SQL} ORDER BY 1"


@pytest.fixture(scope="module")
def client():
    with local_client(2) as client:
        yield client


def spread(client, root, rows, **options):
    shards = Shards(client, [root / "a", root / "b"], "sales", threads=1, **options)
    half = len(rows) // 2
    parts = [rows.take(list(range(half))), rows.take(list(range(half, len(rows))))]
    assert shards.load("sales", client.scatter(parts, hash=False)) == len(rows)
    assert shards.copy("regions", REGIONS) == 3
    return shards


@pytest.fixture(scope="module")
def shards(client, sales, tmp_path_factory):
    return spread(client, tmp_path_factory.mktemp("shards"), sales, round_seconds=0)


@pytest.fixture(scope="module")
def truth(sales):
    db = circa.connect()
    db.load("sales", sales)
    db.load("regions", REGIONS)
    return db.sql(ORDERED)


def test_answers_are_those_of_one_process(shards, truth):
    assert shards.sql(ORDERED).rows == truth.rows
    result = shards.sql(f"{SQL} ERROR WITHIN 10%")
    assert result.info["guarantee"] == "probabilistic"
    assert holds(to_answer(pa.table(result), 1), to_answer(pa.table(truth), 1), 0.1)


def test_bytes_do_not_grow_with_the_rows(client, shards, sales, tmp_path):
    few = spread(client, tmp_path, sales.slice(0, 100))
    assert few.sql(SQL).info["bytes_exchanged"] == shards.sql(SQL).info["bytes_exchanged"]


def test_a_shard_that_is_gone_or_failed_to_load_fails_the_query(client, sales, tmp_path):
    shards = spread(client, tmp_path, sales.slice(0, 100))
    shutil.rmtree(tmp_path / "b")
    with pytest.raises(circa.Error, match=f"in the shard {tmp_path / 'b'}"):
        shards.sql(SQL)
    shards = spread(client, tmp_path / "again", sales.slice(0, 100))
    with pytest.raises(circa.Error, match=r"absent\.csv"):
        shards.load("sales", [REGIONS, str(tmp_path / "absent.csv")], replace=True)
    with pytest.raises(circa.Error, match=r"in the shard .*sales"):
        shards.sql("SELECT count(*) FROM sales")


def test_a_part_that_dask_has_lost_fails_the_load(client, tmp_path):
    (part,) = client.scatter([REGIONS], hash=False)
    part.cancel()
    with pytest.raises(circa.Error, match="cancelled its task"):
        Shards(client, [tmp_path], "t").load("t", [part])


def test_mistakes_are_named(client, shards):
    for mistake, fault in [
        (lambda: Shards(client, ["a", "./a"], "t"), "one folder for each"),
        (lambda: Shards(client, "folder", "t"), "one folder for each"),
        (lambda: shards.load("sales", [REGIONS]), "list of 2 sources"),
        (lambda: shards.load("regions", [REGIONS] * 2), "name it as sharded"),
        (lambda: shards.load("sales", [REGIONS] * 2), "it exists.*replace=True"),
        (lambda: shards.copy("sales", REGIONS), "it is sharded"),
        (lambda: shards.sql("SELECT approx_top_k(region, 1) FROM sales"), "top_k on shards"),
        (lambda: Shards(client, ["a"], "t", round_seconds=-1).sql("SELECT 1"), "-1"),
    ]:
        with pytest.raises(circa.Error, match=fault):
            mistake()


def test_the_shard_of_a_worker_that_is_killed_in_a_query_is_reopened(client, shards, tmp_path):
    def die_in_the_next_request(mark):
        def die(*_):
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

        circa._core.shard_respond = die

    sql = f"{ORDERED} ERROR WITHIN 10%"
    undisturbed = shards.sql(sql).rows
    client.run(die_in_the_next_request, tmp_path / "died", workers=[min(client.nthreads())])
    assert shards.sql(sql).rows == undisturbed
    assert (tmp_path / "died").exists()


def test_a_cluster_without_workers_fails_the_query(client, tmp_path):
    """It takes the module's workers away, and so comes last."""
    client.cluster.scale(0)
    client.cluster.sync(lambda: client.cluster)
    with pytest.raises(circa.Error, match="no worker"):
        Shards(client, [tmp_path], "t", patience=0).sql("SELECT 1")
