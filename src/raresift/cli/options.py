"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from raresift.errors import InputError

ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
Data = Annotated[list[Path], Argument(metavar="DATA...", help="Files, folders, or - for standard input.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Write a .csv, .xlsx, .parquet or .jsonl file.")]
Force = Annotated[
    bool, Option("--force", help="Replace the output file whatever it holds, unless it is an input.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster. The data must be Parquet.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Classes = Annotated[str | None, Option(metavar="A,B,C", help="The classes, the uninteresting one first.")]
Method = Annotated[str | None, Option(metavar="NAME", help="adaptive (the default) or paper.")]
Roles = Annotated[
    list[str] | None,
    Option(
        "--role",
        metavar="COLUMN=ROLE",
        help="detector, flag, count, measure, counter, category, time, entity, context or ignore. "
        "Repeatable.",
    ),
]
Levels = Annotated[
    list[str] | None,
    Option("--levels", metavar="COLUMN=A,B,C", help="Ordered text, lowest first. Repeatable."),
]


def refuse_idle(is_idle: object, option: str, why: str) -> None:
    """An option that would do nothing is a mistake, since the user expects something of it."""
    if is_idle:
        raise InputError(f"{option} does nothing {why}. Leave it out.")


def pairs(given: Sequence[str] | None, option: str) -> dict[str, str]:
    """NAME=VALUE arguments. The name may itself hold an equals sign.

    >>> pairs(["proto=udp=2"], "--weight")
    {'proto=udp': '2'}
    """
    for item in given or ():
        if "=" not in item:
            raise InputError(f"{option} takes a name and a value, joined by =. Got {item!r}.")
    return dict(item.rsplit("=", 1) for item in given or ())


Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files, if not UTF-8.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
DateFormat = Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y %H:%M.")]


def reading(
    encoding: Encoding = None,
    sheet: Sheet = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if unclear.")] = None,
    date_format: DateFormat = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Of times with no offset. Default: UTC.")
    ] = None,
    year: Annotated[int | None, Option(metavar="2026", help="Of the first line, if times have none.")] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="WORD", help="Also means no value. Repeatable.")
    ] = None,
    pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Reads a text log: groups time, entity, message, severity.")
    ] = None,
) -> dict[str, Any]:
    return _given(locals())


def layout(
    id: Annotated[str | None, Option(metavar="COLUMN", help="Names each row. Default: its number.")] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="When each row happened.")] = None,
    entity: Annotated[str | None, Option(metavar="COLUMN", help="Whose row it is: a host, a pump.")] = None,
    context: Annotated[
        list[str] | None, Option(metavar="A,B", help="Shown, but not read by the model.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Neither shown nor read.")] = None,
    detector: Annotated[
        str | None, Option(metavar="COLUMN", help="Each line is one alert, and this names its kind.")
    ] = None,
    message: Annotated[
        str | None, Option(metavar="COLUMN", help="Or find the kinds in this column's free text.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="5m", help="Of an alert log; or the step of --value.")
    ] = None,
    severity: Annotated[
        str | None, Option(metavar="COLUMN", help="How grave each alert is. -COLUMN if 1 is the gravest.")
    ] = None,
    value: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Each line is one reading, of the sensor named in --detector."),
    ] = None,
    roles: Roles = None,
    levels: Levels = None,
    classes: Classes = None,
    method: Method = None,
) -> dict[str, Any]:
    return _given(locals()) | {"roles": pairs(roles, "--role"), "levels": pairs(levels, "--levels")}


def further_log(
    time: Annotated[str | None, Option(metavar="COLUMN", help="Of a log of a new shape: its time.")] = None,
    entity: Annotated[str | None, Option(metavar="COLUMN", help="Whose line it is.")] = None,
    detector: Annotated[str | None, Option(metavar="COLUMN", help="Names its kind.")] = None,
    message: Annotated[
        str | None, Option(metavar="COLUMN", help="Free text, in place of --detector.")
    ] = None,
    severity: Annotated[str | None, Option(metavar="COLUMN", help="How grave it is.")] = None,
    context: Annotated[
        list[str] | None, Option(metavar="A,B", help="Shown, but not read by the model.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Neither shown nor read.")] = None,
) -> dict[str, Any]:
    return _given(locals())


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def takes(*groups: Callable[..., dict[str, Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `groups`. Those that the user set arrive in its `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            for group in groups:
                given |= group(**{name: given.pop(name) for name in inspect.signature(group).parameters})
            command(**given)

        listed = [p for f in (command, *groups) for p in inspect.signature(f).parameters.values()]
        listed = [p.replace(kind=p.KEYWORD_ONLY) for p in listed if p.kind != p.VAR_KEYWORD]
        run.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in listed}
        return run

    return decorate
