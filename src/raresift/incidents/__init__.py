"""Grouping flagged rows into incidents, and the account of each."""
