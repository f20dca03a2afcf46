"""The mathematics: arrays in, arrays out.

`values` is always a float matrix of rows by detectors, with NaN for a gap and a code for a category.
`states` is its discrete form. Wherever the data leave a tie, the earlier column wins, so callers put
columns in an order that does not depend on how the user's table had them.
"""
