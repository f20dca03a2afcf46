"""Which rows are put to a person, what their cards say, and the sheets that come back."""
