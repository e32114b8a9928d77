"""Compares every way in which Circa answers with DuckDB, on seeded tables and queries."""
