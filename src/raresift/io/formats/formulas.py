"""Keeping a spreadsheet from running the text of a CSV file, reversibly."""

import polars as pl

# Text that already starts with apostrophes gets one more only where `unguard` would take one off.
_RISKY = r"'*(\s*[=+\-@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$"


def guard(text: pl.Series) -> pl.Series:
    """
    >>> guard(pl.Series(["=1+1", "'=1+1", "'tis", "-1.5"])).to_list()
    ["'=1+1", "''=1+1", "'tis", '-1.5']
    """
    risky = (text.str.contains(f"^{_RISKY}") & ~text.str.contains(_NEGATIVE_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(risky, text) if risky.any() else text


def unguard(text: pl.Series) -> pl.Series:
    """
    >>> unguard(pl.Series(["'=1+1", "''=1+1", "'tis"])).to_list()
    ['=1+1', "'=1+1", "'tis"]
    """
    return text.str.replace(f"^'({_RISKY})", "${1}")
