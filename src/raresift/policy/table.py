"""A policy's lines, kept as one packed table, so that a long list costs nothing until it is matched."""

import base64
import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import polars as pl

from raresift.errors import StorageError
from raresift.messages import quoted
from raresift.rows.wildcards import literally

ALWAYS, NEVER = ACTIONS = "always", "never"
CONDITIONS = ("entity", "kind", "field", "value", "severity", "start", "end")
CELLS = ("action", *CONDITIONS, "note")
COLUMNS = pl.Schema(dict.fromkeys((*CELLS, "by", "at"), pl.String))


@dataclass(frozen=True)
class PolicyLine:
    """Cells as they were typed. Only `start` and `end` are respelled: as ISO days or instants, or steps."""

    action: str
    entity: str = ""
    kind: str = ""
    field: str = ""
    value: str = ""
    severity: str = ""
    start: str = ""
    end: str = ""
    note: str = ""
    by: str = ""
    at: str = ""

    def in_words(self) -> str:
        """
        >>> PolicyLine("never", entity="db", kind="Backup*", note="nightly").in_words()
        "never: entity 'db', kind 'Backup*'"
        """
        return f"{self.action}: {self.conditions_in_words()}"

    def conditions_in_words(self) -> str:
        return ", ".join(f"{name} {quoted(text)}" for name in CONDITIONS if (text := getattr(self, name)))


@dataclass(frozen=True)
class Policy:
    """Two are equal if their cells are, whoever added them. Lines are numbered from 0."""

    digest: str = ""
    size: int = 0
    packed: str = field(default="", compare=False, repr=False)  # Parquet, in base64

    @classmethod
    def of(cls, lines: Iterable[PolicyLine]) -> "Policy":
        return cls.of_frame(pl.DataFrame(list(map(astuple, lines)), COLUMNS, orient="row"))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> "Policy":
        if not frame.height:
            return cls()
        frame.select(COLUMNS.names()).write_parquet(file := io.BytesIO(), statistics=False)
        digest = hashlib.sha256(frame.select(CELLS).write_csv().encode()).hexdigest()[:24]
        return cls(digest, frame.height, base64.b64encode(file.getvalue()).decode())

    @cached_property
    def frame(self) -> pl.DataFrame:
        try:
            return pl.read_parquet(base64.b64decode(self.packed)) if self else COLUMNS.to_frame()
        except (ValueError, pl.exceptions.PolarsError) as error:
            raise StorageError("The stored policy is damaged. Restore the project from a copy.") from error

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: int) -> PolicyLine:
        return PolicyLine(*self.frame.row(int(number)))

    def __iter__(self) -> Iterator[PolicyLine]:
        return (PolicyLine(*cells) for cells in self.frame.iter_rows())

    def __reduce__(self) -> tuple[object, ...]:
        return Policy, (self.digest, self.size, self.packed)

    def only(self, action: str) -> "Policy":
        """For matching and for cache keys: its `by` and `at` may be those of an equal policy."""
        return _only(self, action)

    def renamed(self, names: Mapping[str, str]) -> "Policy":
        """With kinds under the names that they have now."""
        if not (self and names):
            return self
        spelled = {write(old): literally(new) for old, new in names.items() for write in (str, literally)}
        return Policy.of_frame(self.frame.with_columns(pl.col("kind").replace(spelled)))

    def to_dict(self) -> dict[str, Any]:
        return {"digest": self.digest, "size": self.size, "packed": self.packed}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Policy":
        return cls(str(stored["digest"]), int(stored["size"]), str(stored["packed"]))

    @classmethod
    def stored_in(cls, document: Mapping[str, Any]) -> "Policy":
        """That of a document which has a `policy`, or the `mutes` of format 2."""
        if "policy" in document:
            return cls.from_dict(document["policy"])
        return cls.of(PolicyLine(NEVER, entity, kind) for kind, entity in document.get("mutes", ()))


@lru_cache(maxsize=8)
def _only(policy: Policy, action: str) -> Policy:
    frame = policy.frame.filter(pl.col("action") == action)
    return policy if frame.height == len(policy) else Policy.of_frame(frame)
