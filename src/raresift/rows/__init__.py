"""Stored rows, their detectors, and the batches in which they are scored."""
