"""Rows as series: their order, the chain of classes, and episodes."""
