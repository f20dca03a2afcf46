"""The fields of a source's own lines from which raresift makes their time, entity and kind."""

from raresift.io.columns import LogSource, Schema, fold
from raresift.io.schema.sources import stored_names


def naming_fields(source: LogSource) -> tuple[str, ...]:
    return source.schema.made_of(source.log.detector)


def time_fields(source: LogSource) -> tuple[str, ...]:
    """The time, or a date and a time of day."""
    return source.schema.made_of(source.schema.time or "")


def entity_fields(source: LogSource, lines: Schema) -> list[str]:
    """On each line, the first that is filled is the entity. Only those that the log has had are given."""
    if not (lines.entity and source.schema.entity):
        return []
    fields, known = source.schema.made_of(source.schema.entity), {fold(c.name) for c in lines.columns}
    pairs = zip(fields, stored_names(source, lines, fields), strict=True)
    return [own for own, stored in pairs if fold(stored) in known]
