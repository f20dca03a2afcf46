"""All that only alert logs need: kinds, windows, terms and their history."""
