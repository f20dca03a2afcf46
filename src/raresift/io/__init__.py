"""Files in and out. Import from the submodules: `columns` is cheap, the others load Polars."""
