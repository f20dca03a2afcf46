"""Files in and out. Import from the submodules: `schema` is cheap, the others load Polars."""
