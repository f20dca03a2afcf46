"""What a glance at a source adds to the user's options, before it is read in earnest."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from raresift.errors import InputError
from raresift.io.alerts import parse_window
from raresift.io.columns import Readings, ReadOptions, find_name, fold, split_names
from raresift.io.names import names_a_tag, names_a_value
from raresift.io.schema import readings
from raresift.io.schema.messages import point_out_free_text, with_message
from raresift.io.schema.shaping import shaped
from raresift.io.schema.tools import KnownFormat, recognised, roles_given
from raresift.io.table import Table, TableSource
from raresift.io.values.clocks import clock_apart
from raresift.io.values.texts import to_names
from raresift.messages import notice, quoted, some


def completed(
    source: TableSource, given: Mapping[str, Any], options: ReadOptions
) -> tuple[dict[str, Any], ReadOptions]:
    """`given` holds the keywords of `Project.create`. The result holds those of `instructions`."""
    said = dict(given)
    value = said.pop("value", None)
    if value is not None and not (said.get("detector") and said.get("time")):
        raise InputError(
            "--value is for one reading a line. Add --detector, the column that names each reading's tag, "
            "and --time."
        )
    if said.get("message") is not None and said.get("detector") is not None:
        raise InputError(
            "Give either --detector, for a column that names each kind, or --message, for free text."
        )
    try:
        top = source.top()
    except InputError:
        if value is not None:
            raise
        # The full reading will meet the fault, and knows better what it may forgive.
        return with_message(said, None), options
    if value is None:
        if said.get("detector"):
            point_out_free_text(top, said["detector"])
        said = recognised(source, top, _with_roles_of_format(top, said))
    said = with_message(said, top)
    known, roles = said.get("known", KnownFormat()), roles_given(said, top.frame.columns)
    taken = {name for name, role in roles.items() if role != "time"}
    if "time" not in map(fold, said.get("roles", {}).values()) and (
        time := clock_apart(top, said.get("time"), taken, options.date_format)
    ):
        known = replace(known, built=(*known.built, time))
        said["time"] = said.get("time") and time.name
    if value is None:
        _point_out_readings(top)
        return said | {"known": known}, options
    return _of_readings(source, top, said, value, known, options)


def _with_roles_of_format(top: Table, said: dict[str, Any]) -> dict[str, Any]:
    given = roles_given(said, top.frame.columns)
    own = {
        role: name
        for role, name in top.origins[0].roles
        if name in top and role not in given.values() and fold(name) not in given
    }
    if not own:
        return said
    listed = ", ".join(f"{role} {quoted(name)}" for role, name in own.items())
    notice(f"Read {top.name} as a series: {listed}. Options overrule this.")
    return said | own | {"known": KnownFormat(chosen=tuple(own.values()))}


def _of_readings(
    source: TableSource,
    top: Table,
    said: dict[str, Any],
    value: str,
    known: KnownFormat,
    options: ReadOptions,
) -> tuple[dict[str, Any], ReadOptions]:
    names = [*top.frame.columns, *(built.name for built in known.built)]
    tag, value, time = (find_name(n, names, top.name) for n in (said.pop("detector"), value, said["time"]))
    entity = said.get("entity") and find_name(said["entity"], names, top.name)
    if len({tag, value, time, entity}) < 4:
        raise InputError("--detector, --value, --time and --entity must name different columns.")
    window = said.pop("window", None)
    layout = Readings(tag, value, time, entity, 0 if window is None else parse_window(window) * 1_000_000)
    layout, options = readings.fitted(shaped(source, options, known.built), layout, options)
    used = {tag, value, time, entity, *(name for built in known.built for name in built.sources)}
    others = [name for name in names if name not in used]
    said["ignore"] = [
        n for n in split_names(said.get("ignore", ()), names) if fold(n) not in map(fold, others)
    ]
    notice(
        f"Made a column of each tag in {quoted(tag)}, in steps of {layout.step / 1e6:g} s; a tag holds its "
        "latest value. --window sets another step."
        + (f" Left out: {some(map(quoted, others))}." if others else "")
    )
    return said | {"known": replace(known, readings=layout)}, options


def _point_out_readings(top: Table) -> None:
    values = [name for name in top.frame.columns[:20] if names_a_value(name)]
    for tag in filter(names_a_tag, top.frame.columns[:20] if len(values) == 1 else ()):
        tags = to_names(top.cells(tag).values).drop_nulls().unique()
        if 1 < len(tags) <= top.frame.height / 2 and not tags.is_in(["0", "1", "true", "false"]).all():
            notice(
                f"{top.name} looks like one reading a line. To make a column of each tag, start again with "
                f"--detector {quoted(tag)} --value {quoted(values[0])} and --time."
            )
            return
