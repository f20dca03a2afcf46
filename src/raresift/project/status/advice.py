"""What to do next, in words. It imports nothing heavy, so that a saved status prints at once."""

import shlex
from collections.abc import Sequence
from typing import Literal

from raresift.messages import plural
from raresift.project import constants

NextStep = Literal["settle", "results", "lower_threshold", "audit", "report", "find_event", "keep_tagging"]


def advice(step: NextStep, project: str = "PROJECT", unjudged: Sequence[str] = ()) -> str:
    """`project` is the folder as it is typed in a shell. `unjudged` are open incidents, the gravest first.

    >>> advice("results", "alerts")
    'No cards are left. See the results with `raresift score alerts --events`.'
    """
    tag_more = (
        f"`raresift queue {project} --out cards.xlsx`, fill in the tags, "
        f"then `raresift tag {project} cards.xlsx`"
    )
    results = f"See the results with `raresift score {project} --events`"
    dry = f"The last {constants.DRY_CARDS} cards held no event: more tagging is unlikely to pay. {results}"
    said = {
        "settle": f"Settle the disagreements: `raresift tag {project} ID TAG --settle`. "
        "Until then they train nothing.",
        "results": f"No cards are left. {results}.",
        "lower_threshold": f"No cards are left. {results}, or lower the threshold with `raresift tune`.",
        "audit": f"{dry}, and check what was missed with `raresift audit {project}`.",
        "report": f"{dry}, and hand them on with `raresift report {project} --out report.html`.",
        "find_event": f"Tag cards until you find an event: {tag_more}.",
        "keep_tagging": f"Keep tagging while events turn up: {tag_more}. {results}.",
    }[step]
    if not unjudged:
        return said
    return (
        f"{plural(len(unjudged), 'incident is', 'incidents are')} open. Begin with "
        f"`raresift explain {project} {shlex.quote(unjudged[0])}`, and close each with "
        f"`raresift tag {project} ID TAG`. {said}"
    )
