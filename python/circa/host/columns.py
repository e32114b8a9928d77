"""Finds the tables of which a query may read columns that it does not name."""

from collections.abc import Iterator

from circa.host.aggregates import Node, nodes_of

_PLAIN_SOURCES = {"BASE_TABLE", "SUBQUERY", "JOIN", "EMPTY", "EXPRESSION_LIST"}
# Other table functions may take a table by its name, or describe it.
_PLAIN_FUNCTIONS = {"range", "generate_series", "unnest"}
_SYSTEM_PREFIXES = ("duckdb_", "pg_", "pragma_", "sqlite_")


def _sources(source: Node) -> Iterator[Node]:
    """The items and the joins of a FROM clause, without those inside its subqueries."""
    pending = [source]
    while pending:
        yield (source := pending.pop())
        pending.extend(source[side] for side in ("left", "right") if side in source)


def _tables(source: Node) -> set[str]:
    return {each["table_name"].lower() for each in _sources(source) if "table_name" in each}


def _is_plain(source: Node) -> bool:
    if source["type"] == "TABLE_FUNCTION":
        return source["function"]["function_name"].lower() in _PLAIN_FUNCTIONS
    is_system = source.get("table_name", "").lower().startswith(_SYSTEM_PREFIXES)
    is_qualified = len(source.get("qualified_name", {}).get("path", ())) > 1
    return source["type"] in _PLAIN_SOURCES and not is_system and not is_qualified


def tables_read_whole(tree: Node, tables: set[str]) -> set[str]:
    """Those of `tables` that the query needs all columns of, given its `json_serialize_sql`.

    Names are in lower case. In doubt, a table is among them.
    """
    nodes = list(nodes_of(tree))
    selects = [node for node in nodes if "from_table" in node]
    sources = [source for select in selects for source in _sources(select["from_table"])]
    if tree.get("error") or not all(map(_is_plain, sources)):
        return tables

    # A table's name alone, or before a method, stands for its whole row.
    values = {node["column_names"][-1].lower() for node in nodes if "column_names" in node}
    values |= {
        node["schema"].lower() for node in nodes if "function_name" in node and "schema" in node
    }
    whole: set[str] = set()
    for source in sources:
        name = str(source.get("alias", source.get("table_name", ""))).lower()
        if name in values or "column_name_alias" in source or source.get("ref_type") == "NATURAL":
            whole |= _tables(source)
    for select in selects:
        for node in nodes_of([part for key, part in select.items() if key != "cte_map"]):
            if node.get("class") in ("STAR", "POSITIONAL_REFERENCE"):
                # With a table's name it may reach out of a subquery.
                whole |= tables if "relation_name" in node else _tables(select["from_table"])
    return whole & tables
