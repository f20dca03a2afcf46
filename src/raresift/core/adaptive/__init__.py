"""The default method: a filter that sees both tails, and a TAN fitted to tell the classes apart."""
