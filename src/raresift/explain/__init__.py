"""Reasons as records, and their wording."""
