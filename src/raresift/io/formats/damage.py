"""Lines that cannot be read. A log goes on without them; a table or a tag sheet does not."""

from raresift.io.skips import LineError, Skip
from raresift.messages import notice, plural, some

_NAMED = 6
_HOPELESS = 1_000  # damaged lines, from which the rest of a mostly damaged file is not read


class DamagedLines:
    def __init__(self, name: str, is_forgiven: bool) -> None:
        self.name, self.is_forgiven = name, is_forgiven
        self._lines: list[int] = []
        self._count, self._first = 0, ("", "")

    def add(self, line: int, problem: str, fix: str, last: int = 0) -> None:
        """`problem` follows "line 7". `last` is the last line that is lost with it."""
        if not self.is_forgiven:
            raise LineError(f"{self.name}, line {line} {problem}. {fix}", problem)
        self._first = self._first if self._count else (problem, fix)
        self._lines += range(line, max(last, line) + 1)[: _NAMED - len(self._lines)]
        self._count += max(last - line, 0) + 1
        if self._count >= _HOPELESS:
            self._check(max(last, line))

    def tell(self, lines: int, last: int) -> None:
        """Call at the end, with the number of records, damaged or not, and the last line."""
        if not self._count:
            return
        skip = Skip("damaged", self._count, self._first[0], self._lines[0])
        if self._lines == [last] and lines > 1:
            notice(
                f"{self.name}: skipped the last line, line {last}, which {self._first[0]}. If it is still "
                "being written, add the file again later.",
                skip,
            )
        else:
            self._check(lines)
            listed = some(map(str, self._lines), _NAMED) + (" and more" if self._count > _NAMED else "")
            notice(
                f"{self.name}: skipped {plural(self._count, 'damaged line')} ({listed}). "
                f"Line {self._lines[0]} {self._first[0]}.",
                skip,
            )

    def _check(self, lines: int) -> None:
        if self._count > lines / 2:
            raise LineError(
                f"{self.name} is mostly damaged ({self._count:,} of {plural(lines, 'line')}), or in another "
                f"format: line {self._lines[0]} {self._first[0]}. {self._first[1]}",
                self._first[0],
            )
