"""Rows as series: change features, the chain of classes, and episodes."""
