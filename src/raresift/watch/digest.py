"""Records as one message for a person, the gravest first."""

from collections.abc import Iterable
from dataclasses import dataclass

from raresift.incidents.chat_text import clipped, inert
from raresift.incidents.record_text import LOOK_UP
from raresift.messages import plural
from raresift.watch.records import Record

BETWEEN = "\n\n"  # one line break is none in Markdown
LONGEST_NAME = 30


@dataclass(frozen=True)
class Digest:
    records: list[Record]

    @classmethod
    def of(cls, oldest_first: Iterable[Record]) -> "Digest":
        """An incident is told once, as it now stands."""
        latest: dict[str, Record] = {}
        for record in oldest_first:
            for id in record.get("replaces", ()):
                latest.pop(id, None)
            latest[record["id"]] = record
        return cls(sorted(latest.values(), key=lambda record: -record["score"]))

    @property
    def incidents(self) -> int:
        return sum(record["type"] == "incident" for record in self.records)

    def title(self, project: str) -> str:
        counts = {"incident": self.incidents, "health notice": len(self.records) - self.incidents}
        said = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
        return f"raresift {inert(clipped(project, LONGEST_NAME))}: {said}"

    def body(self, room: int, most_lines: int = 0) -> str:
        """Of at most `room` characters. The gravest is always there, if need be cut short before its id."""
        first, *rest = (record["text"] for record in self.records)
        if most_lines:
            return _cut(first, room - len(more := _more(len(rest), " "))) + more
        said, left = _cut(first, room - len(_more(len(rest), BETWEEN))), len(rest)
        for text in rest:
            if len(said + BETWEEN + text + _more(left - 1, BETWEEN)) > room:
                break
            said, left = said + BETWEEN + text, left - 1
        return said + _more(left, BETWEEN)


def _more(count: int, before: str) -> str:
    return f"{before}And {count:,} more." if count else ""


def _cut(text: str, room: int) -> str:
    start, mark, id = text.rpartition(LOOK_UP)
    if not mark or len(mark + id) >= room:
        return clipped(text, room)
    return clipped(start, room - len(mark + id)) + mark + id
