"""Queries on shards in this process, with the messages carried by hand."""

import circa
from circa import _core
from circa.values import to_parameters


def start(shards, sql, seed=0, parameters=(), round_seconds=0, sharded="T", zone=""):
    values = to_parameters(parameters)
    return _core.ShardedQuery(sql, len(shards), [sharded], seed, values, zone, round_seconds)


def states(shards, query):
    pairs = zip(shards, query.requests(), strict=True)
    return [_core.shard_respond(shard._native, request) for shard, request in pairs]


def ask(shards, sql, **options):
    query = start(shards, sql, **options)
    while (native := query.merge(states(shards, query)[::-1])) is None:
        pass
    return circa.Result(native)
