"""The policy lines that a card or an incident offers: one for each thing that it shows, taken literally."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from raresift.explain.telling_values import Telling, Values
from raresift.io.columns import BLANK, Schema
from raresift.logs.field_topics import is_address
from raresift.policy.addresses import MEANT
from raresift.project.cards.cards import Card
from raresift.rows.wildcards import literally

Line = dict[str, str]
Subject = dict[str, Any]  # its `words`, its `line`, and the `column` beside which a card shows it
LONGEST_WORDS = 90
MOST_SUBJECTS = 200


def literal(text: str) -> str:
    """The cell for this very text. A `?` stands for what would make it a range, or cannot be typed.

    >>> literal("SELECT *"), literal("0.0.0.0/0"), literal("a-b/c\\nd")
    ('SELECT [*]', '0.0.0.0?0', 'a-b/c?d')
    """
    text = text.strip()
    unsafe = r"[/-]" if re.match(MEANT, text.lower()) else r"[\r\n]"
    return re.sub(unsafe, "?", literally(text))


def kind_line(kind: str) -> Line:
    return {"kind": literal(kind)}


def value_line(name: str, values: Values, value: str) -> Line:
    """An address is found inside a message as it is. Other parts of one need wildcards around them."""
    around = "*" if values.inside and not is_address(value) else ""
    return {"field": literally(values.inside or name), "value": f"{around}{literal(value)}{around}"}


def of_card(card: Card, schema: Schema, fired: Sequence[str]) -> dict[str, Any]:
    entity = card.context.get(schema.entity or "")
    entities = [] if entity is None else [str(entity)]
    if card.title:
        return _offer(schema, entities, _of_alerts({kind.name: kind.fields for kind in card.kinds}))
    names = dict.fromkeys([*fired, *schema.context, *card.values])
    return _offer(schema, entities, _of_columns(schema, names, card.context | card.values))


def of_incident(
    schema: Schema, entities: Sequence[str], alerts: Telling, sensors: Iterable[str]
) -> dict[str, Any]:
    return _offer(schema, entities, [*_of_alerts(alerts), *_of_columns(schema, sensors, {})])


def _offer(schema: Schema, entities: Sequence[str], others: Iterable[Subject]) -> dict[str, Any]:
    """`within` narrows a line to the entity, if there is just one."""
    first = [
        _subject(schema.entity or "", name, {"entity": literal(name)}) for name in entities if name.strip()
    ]
    within = first[0]["line"] if len(first) == 1 else {}
    # A whole sensor is offered on that entity alone, or one line would match every row.
    others = [
        each | {"line": within | each["line"]} if [*each["line"]] == ["field"] else each for each in others
    ]
    subjects = {str(each["line"]): each for each in (*first[: MOST_SUBJECTS // 2], *others)}
    return {"subjects": list(subjects.values())[:MOST_SUBJECTS], "within": within}


def _of_alerts(alerts: Telling) -> Iterator[Subject]:
    for kind, fields in alerts.items():
        yield _subject("", kind, kind_line(kind))
        for name, values in fields.items():
            for value, text in values.texts().items():
                yield _subject(name, text, value_line(name, values, value))


def _of_columns(schema: Schema, names: Iterable[str], cells: Mapping[str, Any]) -> Iterator[Subject]:
    """A text by its value. With time, any other detector as a whole."""
    detectors = {column.name for column in schema.detectors}
    for name in names:
        if isinstance(cell := cells.get(name), str) and cell.strip() and cell != BLANK:
            yield _subject(name, cell, {"field": literally(name), "value": literal(cell)})
        elif schema.timed and name in detectors:
            yield _subject(name, "all of its readings", {"field": literally(name)})


def _subject(column: str, text: str, line: Line) -> Subject:
    return {"words": f"{column or 'kind'}: {text}"[:LONGEST_WORDS], "line": line, "column": column}
