"""Charts, shared by the review page and the report."""
