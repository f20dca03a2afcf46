"""One page of the alert lines behind a row, as a record."""

from dataclasses import replace

from raresift.logs.field_topics import Topic, topic_of
from raresift.project.project import OpenProject
from raresift.review.paging import Page
from raresift.review.policy_marks import actions_on_lines
from raresift.review.records import Record, card_of, clipped_cell

LINES_PER_PAGE = 50
LONGEST_CELL = 4_000


def page_of_lines(project: OpenProject, id: str, number: int, kind: str | None, find: str) -> Record | None:
    """None if the project is not an alert log. After time and kind come the fields that the card shows."""
    if (behind := project.lines_of(id)) is None:
        return None
    kinds, found = behind.kinds, behind.only(kind, find)
    page = Page.of(len(found), number, max(LINES_PER_PAGE, len(kinds)))
    # `actions` stand for the policy's column.
    lines = replace(found, matcher=None).page(page.number, page.size, with_kind=False)
    log = behind.lines.schema.log
    assert log
    shown = (field for fired in card_of(project.fit(), id).kinds for field in fired.fields.items())
    topics = {name: topic_of(name, values.commonest) or Topic.WHO for name, values in shown}
    telling = [log.title, *sorted(topics, key=topics.__getitem__)]
    columns = list(
        dict.fromkeys([*lines.columns[:2], *filter(lines.columns.__contains__, telling), *lines.columns])
    )
    return {
        "all": len(behind),
        "kinds": list(kinds.items()),
        **page.record,
        "columns": columns,
        "rows": [
            [clipped_cell(line[name], LONGEST_CELL) for name in columns]
            for line in lines.iter_rows(named=True)
        ],
        "actions": actions_on_lines(found.on_page(page.number, page.size)),
    }
