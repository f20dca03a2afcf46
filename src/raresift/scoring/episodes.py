"""What a model keeps of episodes: how rows are grouped, and the rows whose incidents may go on."""

from dataclasses import dataclass

import polars as pl

MEMBERS = pl.Schema(
    {
        "id": pl.String(),
        "entity": pl.String(),
        "time": pl.Int64(),
        "stands_alone": pl.Boolean(),  # it makes an episode however short its run is
        "kinds": pl.List(pl.String),  # its rare kinds of alert, the rarest first; or the sensors that are off
        "values": pl.List(pl.String),  # its rare addresses, users and hosts
        "episode": pl.String(),  # null until it has been grouped
        "incident": pl.String(),
    }
)


@dataclass(frozen=True)
class Grouping:
    """Times are microseconds."""

    step: int
    gap: int  # rows of one entity that are at most so far apart are in one episode
    least: int  # rows of an episode
    near: int  # episodes that share something at most so far apart are in one incident
    counts_steps: bool = False
    lasting: int = 0  # in a series, the same for episodes of one entity in which one sensor was off

    @property
    def memory(self) -> int:
        """How long a row can matter: a run that starts near it may take a while to become an episode."""
        return max(self.near, self.gap, self.lasting) + (self.least - 1) * self.gap
