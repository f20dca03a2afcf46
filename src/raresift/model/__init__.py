"""The public model: the whole pipeline on any rows, and its file."""
