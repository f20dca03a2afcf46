"""Made-up tables for tests."""

import numpy as np
import polars as pl

CLASSES = ("uninteresting", "interesting")


def alerts(rows=600, seed=0):
    """Mixed detectors. An event is a port scan together with a new admin, or a large upload."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "row": [f"r{i}" for i in range(rows)],
            "port_scan": (rng.random(rows) < 0.1).astype(int),
            "new_admin": (rng.random(rows) < 0.15).astype(int),
            "failed_logins": rng.poisson(0.4, rows),
            "upload_mb": rng.lognormal(3, 1, rows).round(1),
            "protocol": rng.choice(["tcp", "udp", "icmp"], rows, p=[0.8, 0.17, 0.03]),
        }
    )
    event = (pl.col("port_scan") * pl.col("new_admin") == 1) | (pl.col("upload_mb") > 150)
    return table.with_columns(truth=event.cast(pl.Int64))


def answer(project, table, cards, batch=5):
    """Play the expert from the truth column, and give the ids that were read."""
    truth, read = dict(zip(table["row"], table["truth"], strict=True)), []
    for _ in range(cards // batch):
        for card in project.queue(batch):
            project.tag(card.id, project.settings.classes[truth[card.id]])
            read.append(card.id)
    return read


def result(project, id):
    scored = project.score()
    return scored.row(scored.to_series().index_of(id), named=True)
