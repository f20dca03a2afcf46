"""Taking rows in, and judging their dates."""
