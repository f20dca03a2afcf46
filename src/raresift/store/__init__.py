"""The project folder: rows in Parquet, settings and tags in SQLite."""
