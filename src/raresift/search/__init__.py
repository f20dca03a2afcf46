"""The one search of every list: what a person typed, and the cells that hold it."""
