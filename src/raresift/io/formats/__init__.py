"""Reading and writing each kind of file."""
