"""The saved model: how rows are made, how they are scored, and how that is put in words."""
