"""What follows from rows, settings and tags, and its caches."""
