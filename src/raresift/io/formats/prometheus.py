"""Prometheus' reply to a query, as one row for each instance and time, with a column for each metric."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from raresift.io.formats.layout import unused_name
from raresift.io.skips import LineError
from raresift.messages import notice, plural, quoted, some

TIME, INSTANCE = "time", "instance"
ROLES = (("time", TIME), ("entity", INSTANCE))
UNIT = "step"

_NAME = "__name__"


def is_reply(document: Any) -> bool:
    if not isinstance(document, dict) or "status" not in document:
        return False
    if isinstance(data := document.get("data"), dict) and data.get("resultType") in ("matrix", "vector"):
        return True
    return document["status"] == "error" and document.keys() == {"status", "errorType", "error"}


class Replies:
    """Those of one file. They may overlap in time, or be about other metrics."""

    def __init__(self, name: str) -> None:
        self._name, self._histograms, self._replaced = name, 0, Counter[str]()
        self._rows: dict[tuple[float, str], dict[str, Any]] = {}

    def add(self, reply: dict[str, Any], line: int) -> None:
        place = f"{self._name}, line {line}"
        if reply["status"] == "error":
            problem = f"is the reply to a query that failed: {quoted(reply.get('error'))}"
            raise LineError(f"{place} {problem}. Mend the query, and save its reply again.", problem)
        try:
            self._add(reply["data"]["result"])
        except (AttributeError, KeyError, TypeError, ValueError):
            problem = "is not laid out as Prometheus' replies are"
            raise LineError(f"{place} {problem}. Save the reply as it comes.", problem) from None

    def rows(self) -> list[dict[str, Any]]:
        """In time order."""
        if self._histograms:
            left_out = plural(self._histograms, "native histogram")
            notice(f"{self._name}: left out {left_out}. Query a quantile of each.")
        if self._replaced:
            notice(
                f"{self._name}: a later reply replaced {plural(self._replaced.total(), 'reading')} of "
                f"{some(map(quoted, self._replaced))}. If they are of different queries, name each with "
                "label_replace."
            )
        return [self._rows[at] for at in sorted(self._rows)]

    def _add(self, result: list[dict[str, Any]]) -> None:
        keys = [_key(series["metric"], ("job",)) for series in result]
        counts = Counter(keys)
        for series, key in zip(result, keys, strict=True):
            instance, column = key if counts[key] == 1 else _key(series["metric"], ())
            own = {INSTANCE: instance} if instance else {}
            self._histograms += "histograms" in series or "histogram" in series
            for time, value in [series["value"]] if "value" in series else series.get("values", ()):
                row = self._rows.setdefault((float(time), instance), {TIME: time, **own})
                if row.get(column, value) != value:
                    self._replaced[column] += 1
                row[column] = value


def _key(labels: Mapping[str, str], idle: Collection[str]) -> tuple[str, str]:
    """A series' instance and column. In a sum, which has no instance, the labels stand for one.

    >>> _key({"__name__": "free", "instance": "db:9100", "job": "node", "disk": "sda"}, ["job"])
    ('db:9100', 'free{disk="sda"}')
    >>> _key({"pod": "web"}, ["job"])
    ('pod=web', 'value')
    """
    name = unused_name(labels.get(_NAME, "value"), (TIME, INSTANCE))
    others = sorted((label, value) for label, value in labels.items() if label not in (_NAME, INSTANCE))
    if INSTANCE not in labels:
        return ",".join(f"{label}={value}" for label, value in others), name
    selector = ",".join(f'{label}="{value}"' for label, value in others if label not in idle)
    return str(labels[INSTANCE]), f"{name}{{{selector}}}" if selector else name
