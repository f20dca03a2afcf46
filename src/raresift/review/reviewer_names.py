"""Which browser goes by which name. It is kept in the project, since a name outlasts the server."""

from contextlib import suppress

from raresift.errors import RaresiftError
from raresift.project.project import OpenProject

DOCUMENT = "names of browsers"
KEPT = 1000


def claim(project: OpenProject, browser: str, name: str, chosen: bool) -> bool:
    """Whether the name is this browser's alone. One that a person has `chosen` is noted even if it is not."""
    database, alone = project.database, True
    with suppress(RaresiftError), database.transaction():  # a project that cannot be written takes no tags
        names = database.get(DOCUMENT) or {}
        alone = all(held != name or other == browser for other, held in names.items())
        if (alone or chosen) and names.get(browser) != name:
            others = [pair for pair in names.items() if pair[0] != browser]
            database.put(DOCUMENT, dict([*others, (browser, name)][-KEPT:]))
    return alone
