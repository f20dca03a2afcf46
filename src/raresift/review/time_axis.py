"""A stretch of real time to draw on."""

from dataclasses import dataclass

from raresift.rows.clock import SECOND, instant
from raresift.scoring.episodes import Grouping

MOST_TICKS = 5
# In seconds. Longer ones are whole multiples of the last.
_CLOCK = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
_ROUND = tuple(digit * 10**power for power in range(9) for digit in (1, 2, 5))


@dataclass(frozen=True)
class Axis:
    first: int
    last: int
    counts_steps: bool

    @classmethod
    def around(cls, first: int, last: int, grouping: Grouping, is_log: bool) -> "Axis":
        """A series also needs room to show what was usual."""
        margin = (
            max((last - first) // 20, grouping.step)
            if is_log
            else max((last - first) // 2, 20 * grouping.step)
        )
        return cls(first - margin, last + margin, grouping.counts_steps)

    def place(self, time: int) -> float:
        return round((time - self.first) / (self.last - self.first), 5)

    def ticks(self) -> list[tuple[float, str]]:
        """
        >>> Axis(-60 * SECOND, 2940 * SECOND, False).ticks()[:2]
        [(0.02, '00:00'), (0.22, '00:10')]
        """
        least, sizes = (self.last - self.first) / MOST_TICKS / SECOND, _ROUND if self.counts_steps else _CLOCK
        size = next((size for size in sizes if size >= least), sizes[-1] * (1 + int(least // sizes[-1])))
        times = range(-(-self.first // (size * SECOND)) * size * SECOND, self.last + 1, size * SECOND)
        return [(self.place(time), self._label(time, size)) for time in times]

    def _label(self, time: int, size: int) -> str:
        if self.counts_steps:
            return str(time // SECOND)
        clock = (
            "%H:%M:%S"
            if size < 60
            else "%H:%M"
            if size < 21_600
            else "%m-%d %H:%M"
            if size < 86_400
            else "%m-%d"
        )
        return f"{instant(time):{clock}}"
