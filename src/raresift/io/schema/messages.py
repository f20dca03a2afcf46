"""`--message`: the columns that are built from a log's free text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raresift.io.columns import DerivedColumn, find_name, fold
from raresift.io.schema.tools import KIND, KnownFormat, roles_given
from raresift.io.table import Table
from raresift.io.values.free_text import USER
from raresift.io.values.texts import to_names
from raresift.messages import notice, quoted

LEAST_TEXTS = 20


def with_message(said: Mapping[str, Any], top: Table | None) -> dict[str, Any]:
    """What was said, with a built detector in place of `message`."""
    said, names = dict(said), top.frame.columns if top else []
    if (message := said.pop("message", None)) is None:
        return said
    if top and top.whole is None and names:  # or else a later part may have it
        message = find_name(message, names, top.name)
    known = said.get("known", KnownFormat())
    built = [DerivedColumn(KIND, (*known.programs, message), from_text="masked")]
    if fold(message) not in roles_given(said, names):
        built.append(DerivedColumn(USER, (message,), from_text="user"))
    return said | {"detector": KIND, "known": replace(known, built=(*known.built, *built))}


def point_out_free_text(top: Table, detector: str) -> None:
    """Names of rules may have digits too, but do not differ in nothing else."""
    for name in (name for name in top.frame.columns if fold(name) == fold(detector)):
        texts = to_names(top.cells(name).values).drop_nulls().unique()
        sentences = texts.filter(texts.str.contains(r"\S+ \S+ \S"))
        alike = sentences.str.replace_all(r"\S*[0-9]\S*", "").n_unique()
        if len(sentences) >= LEAST_TEXTS and len(texts) > 2 * (alike + len(texts) - len(sentences)):
            notice(
                f"{quoted(name)} looks like free text, and each of its wordings is now a kind of alert. To "
                f"find the kinds in it, start again with --message {quoted(name)} in place of --detector."
            )
