"""From an alert log's lines to the rows that they are counted in."""

import numpy as np

from raresift.core.arrays import Ints
from raresift.logs.counting import window_keys
from raresift.logs.windows import window_ids
from raresift.rows.stored import Rows


def highest_per_row(lines: Rows, rows: Rows, of_lines: Ints) -> Ints:
    highest = np.zeros(len(rows), int)
    for part, values in zip(lines.parts, np.split(of_lines, lines.starts[1:-1]), strict=True):
        keys = window_keys(lines.folder, lines.schema, part).filter(values > 0)
        np.maximum.at(highest, rows.find(window_ids(keys["start"], keys["entity"])), values[values > 0])
    return highest
