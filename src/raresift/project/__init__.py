"""A project's rows, settings and tags, and all that follows from them. `project.py` puts it together."""
