"""One page of a long list."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Page:
    number: int  # from 0
    size: int
    total: int  # of the whole list

    @classmethod
    def of(cls, total: int, number: int, size: int) -> Self:
        """A list may have shrunk since it was shown, so a page beyond its end gives the last one.

        >>> Page.of(total=60, number=7, size=25).items
        slice(50, 75, None)
        """
        return cls(min(number, max(total - 1, 0) // size), size, total)

    @property
    def items(self) -> slice:
        return slice(self.number * self.size, (self.number + 1) * self.size)

    @property
    def record(self) -> dict[str, int]:
        return {"total": self.total, "page": self.number, "per_page": self.size}
