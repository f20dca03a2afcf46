"""How often an audit's 95% bound is too low, in simulated audits.

    python benchmarks/audit.py

A count that was once rejected stays so. So a bound that was ever too low is too low at the end.
"""

import numpy as np

from raresift.core.bound import missed_at_most

AUDITS, CARDS = 2000, 380


def share_wrong(rows: int, events: int) -> float:
    rng = np.random.default_rng(0)
    audits = (rng.choice(rows, CARDS, replace=False) < events for _ in range(AUDITS))
    return sum(missed_at_most(rows, answers) < events - answers.sum() for answers in audits) / AUDITS


if __name__ == "__main__":
    print("| dismissed rows | events among them | wrong |")
    for rows, events in (400, 3), (400, 12), (5000, 250), (5000, 1500):
        print(f"| {rows:,} | {events:,} | {share_wrong(rows, events):.1%} |", flush=True)
