"""Loops over pairs of detectors. `states` is by [detector, row]; `starts` says where each one's slots begin.

While counting, only the upper triangle of a table is filled, and a detector's first slot counts its gaps.
State 0 is thus never counted, and `complete` recovers it by subtraction.
"""

import math

import numpy as np

from raresift.core.arrays import Floats, Ints
from raresift.core.loops import compiled

ROWS_PER_BLOCK = 16_384
WEIGHTED_ROWS_PER_BLOCK = 1024


@compiled()
def _set_bits(word: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and makes one instruction of it."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@compiled()
def count_alike(states: Ints, rows: Ints, weight: float, starts: Ints, table: Floats) -> None:
    """Rows of one weight. Each slot becomes a string of bits, and a pair's count the bits that they share."""
    slots = np.empty(len(table), np.uint64)
    for first in range(0, len(rows), ROWS_PER_BLOCK):
        block = rows[first : first + ROWS_PER_BLOCK]
        words = (len(block) + 63) // 64
        bits = np.empty((len(table), words), np.uint64)
        run = np.zeros(64 * words, np.int8)
        eighths = run.reshape(8, 8 * words)
        used = 0
        for i in range(len(states)):
            column = states[i]
            for r in range(len(block)):
                run[r] = column[np.uint64(block[r])]
            for slot in range(starts[i], starts[i + 1]):
                state = np.int8(slot - starts[i] if slot > starts[i] else -1)
                packed, seen = bits[used].view(np.uint8), np.uint8(0)
                for b in range(8 * words):
                    byte = 0
                    for bit in range(8):
                        byte |= (eighths[bit, b] == state) << bit
                    packed[b] = byte
                    seen = np.uint8(seen | byte)
                slots[used] = slot
                used += seen != 0
        for a in range(used):
            counts = table[slots[a]]
            for b in range(a, used):
                shared = np.uint64(0)
                for w in range(words):
                    shared += _set_bits(bits[np.uint64(a), w] & bits[np.uint64(b), w])
                counts[slots[b]] += shared * weight


@compiled()
def count_weighted(states: Ints, rows: Ints, weights: Floats, starts: Ints, table: Floats) -> None:
    """Rows of any weight. One detector at a time, so that its lines of the table stay in the cache."""
    slots = np.empty((WEIGHTED_ROWS_PER_BLOCK, len(states)), np.uint64)
    filled, active = np.empty(len(slots), np.int64), np.empty(len(slots), np.int64)
    for first in range(0, len(rows), len(slots)):
        block = rows[first : first + len(slots)]
        filled[:] = 0
        for i in range(len(states) - 1, -1, -1):
            column, found = states[i], 0
            for r in range(len(block)):
                active[found] = r
                found += column[block[r]] != 0
            for r in active[:found]:
                slot = starts[i] + max(column[block[r]], 0)
                counts, weight, others = table[slot], weights[block[r]], slots[r]
                others[filled[r]] = slot
                filled[r] += 1
                for other in range(filled[r]):
                    counts[others[other]] += weight


@compiled()
def complete(table: Floats, starts: Ints, total: float) -> None:
    """Turn a counted table into the full one, in place. `total` is the weight of all its rows."""
    singles = np.empty(len(table))
    for a in range(len(table)):
        singles[a] = table[a, a]
    for corner in range(0, len(table), 64):  # in strips, for the cache
        for b in range(corner, len(table)):
            for a in range(corner, min(corner + 64, b)):
                table[b, a] = table[a, b]
    for i in range(len(starts) - 1):
        first, rest = table[starts[i]], total - singles[starts[i]]
        for b in range(len(table)):
            first[b] = singles[b] - first[b]
        for a in range(starts[i] + 1, starts[i + 1]):
            rest -= singles[a]
            for b in range(len(table)):
                first[b] -= table[a, b]
        for a in range(starts[i], starts[i + 1]):
            line = table[a]
            for j in range(len(starts) - 1):
                left = rest if a == starts[i] else singles[a]
                for b in range(starts[j], starts[j + 1]):
                    left -= line[np.uint64(b)]
                line[starts[j]] = left
            for b in range(len(table)):
                line[b] = max(line[b], 0.0)  # weights leave rounding errors


@compiled()
def pair_information(tables: Floats, starts: Ints, information: Floats) -> None:
    """I(detector; detector | class), each pair over the rows where both are known."""
    across, down = np.empty(starts[-1]), np.empty(starts[-1])
    for i in range(len(information)):
        for j in range(i, len(information)):
            height, width = starts[i + 1] - starts[i], starts[j + 1] - starts[j]
            top, left = np.uint64(starts[i]), np.uint64(starts[j])
            nats = rows = 0.0
            for c in range(len(tables)):
                known = 0.0
                for b in range(width):
                    down[b] = 0.0
                for a in range(height):
                    line = 0.0
                    for b in range(width):
                        count = tables[c, top + np.uint64(a), left + np.uint64(b)]
                        line += count
                        down[b] += count
                    across[a] = line
                    known += line
                for a in range(height):
                    for b in range(width):
                        count = tables[c, top + np.uint64(a), left + np.uint64(b)]
                        if count > 0:
                            nats += count * math.log(count / across[a] * (known / down[b]))
                rows += known
            information[i, j] = information[j, i] = nats / rows if rows > 1e-9 else 0.0
