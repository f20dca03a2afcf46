"""DuckDB's SELECT of some fields from a log's files, as the texts that raresift reads there."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath

import polars as pl

from raresift.export.sql_text import literal, name
from raresift.io.columns import ReadOptions
from raresift.io.formats import text_formats
from raresift.io.formats.text_logs import PATTERN, format_named
from raresift.io.table import FileForm

MOST_NAMED = 20
_LARGEST_JSON = 2**30  # bytes of one document
_NO_SEPARATOR = "chr(31) || chr(2) || chr(30) || chr(1)"  # so that a line is one field
_NOT_UNPACKED = re.compile(r"\.(xz|bz2)$")
_LISTS_JOINED = (
    """CASE WHEN COLUMNS(*) LIKE '["%"]' AND json_valid(COLUMNS(*))\n"""
    """      THEN array_to_string(COLUMNS(*) ->> '$[*]', ', ') ELSE COLUMNS(*) END AS "\\0\""""
)

Group = Callable[[str], str]


def selected(files: Sequence[str], form: FileForm, fields: Sequence[str], options: ReadOptions) -> str | None:
    """None if DuckDB cannot read them so."""
    if form.format != "parquet" and not re.fullmatch(r"(?i)utf[-_]?8(-sig)?|ascii", options.encoding):
        return None
    paths = _paths(files)
    if form.format == "text":
        return _of_text(paths, form.within, fields, options)
    if form.format == "delimited":
        return _of_delimited(paths, form, fields)
    if form.format == "parquet":  # As JSON, a struct's field is found like any other, and may be absent.
        records = f"(SELECT to_json(line) AS json FROM read_parquet({paths}, union_by_name = true) AS line)"
        whole = r"regexp_replace({}, '^(-?\d+)\.0$', '\1')"
        return _select({field: whole.format(_in_json(field)) for field in fields}, records)
    how = "'newline_delimited', ignore_errors = true" if form.format == "json lines" else "'unstructured'"
    size = f", maximum_object_size = {_LARGEST_JSON}" if form.within else ""
    records = f"read_json_objects({paths}, format = {how}{size})"
    if form.within:
        records = f"(SELECT unnest(json -> {literal(form.within)}) AS json\n      FROM {records})"
    return f"SELECT {_LISTS_JOINED}\n    FROM ({_select({f: _in_json(f) for f in fields}, records)})"


def unpacked(files: Sequence[str]) -> bool:
    """Whether DuckDB reads them as they are."""
    return not any(map(_NOT_UNPACKED.search, files))


def _paths(files: Sequence[str]) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[*?\[]", r"[\g<0>]", text)

    files = sorted({_NOT_UNPACKED.sub("", file) for file in files})
    if len(files) > MOST_NAMED:
        endings = {
            "".join(PurePath(file).suffixes[-2 if file.endswith((".gz", ".zst")) else -1 :]) for file in files
        }
        return f"[{', '.join(literal('*' + plain(ending)) for ending in sorted(endings))}]"
    listed = ", ".join(literal(plain(file)) for file in files)
    return f"[{listed}]" if files[1:] else listed


def _select(columns: dict[str, str], records: str) -> str:
    listed = (sql if sql == name(field) else f"{sql} AS {name(field)}" for field, sql in columns.items())
    return "SELECT\n      " + ",\n      ".join(listed) + f"\n    FROM {records}"


def _in_json(field: str) -> str:
    """A dot in its name may be a level of the record, or from some level on a part of the key."""
    keys = [key.replace("~", "~0").replace("/", "~1") for key in field.split(".")]
    paths = ("/" + "/".join([*keys[:at], ".".join(keys[at:])]) for at in reversed(range(len(keys))))
    found = ", ".join(f"json ->> {literal(path)}" for path in paths)
    return f"COALESCE({found})" if keys[1:] else f"({found})"


def _of_delimited(paths: str, form: FileForm, fields: Sequence[str]) -> str:
    options = [
        paths,
        f"delim = {literal(form.separator)}",
        "quote = '\"', escape = '\"'" if form.quoted else "quote = ''",
        f"skip = {form.above}",
        "all_varchar = true, ignore_errors = true",
    ]
    if form.declared:
        options.append(f"header = false, names = [{', '.join(map(literal, form.declared))}]")
    else:
        options.append("header = true, union_by_name = true")
    if form.unset:
        options.append(f"nullstr = [{', '.join(map(literal, form.unset))}]")
    return _select({field: name(field) for field in fields}, f"read_csv({', '.join(options)})")


def _of_text(paths: str, format: str, fields: Sequence[str], options: ReadOptions) -> str | None:
    text_format = format_named(format, options.pattern)
    groups = [pl.Series([""]).str.extract_groups(pattern).struct.fields for pattern in text_format.patterns]

    def group(field: str) -> str:
        """Of the first pattern that fits."""
        cases = [
            (f"p{at}", f"p{at}.{name(field)}" if field in own else "''") for at, own in enumerate(groups)
        ]
        if not cases[1:]:
            return f"NULLIF({cases[0][1]}, '')"
        return "NULLIF(CASE " + " ".join(f"WHEN {p}.time <> '' THEN {sql}" for p, sql in cases) + " END, '')"

    made = _made(format, group)
    if any(f == text_formats.BELOW or (f in text_format.made and f not in made) for f in fields):
        return None
    # In RE2, DuckDB's engine, only older releases lack (?<name>. All lack Rust's sets within sets.
    patterns = [pattern.replace("(?<", "(?P<") for pattern in text_format.patterns]
    if format == PATTERN and re.search(r"&&|--\[|~~|\(\?[a-zA-Z]*[xuR]", patterns[0]):
        return None
    parsed = {
        f"p{at}": f"regexp_extract(rtrim(line), {literal(pattern)}, [{', '.join(map(literal, own))}])"
        for at, (pattern, own) in enumerate(zip(patterns, groups, strict=True))
    }
    lines = (
        f"read_csv({paths}, columns = {{'line': 'VARCHAR'}}, delim = {_NO_SEPARATOR}, "
        "quote = '', escape = '', "
        "header = false, auto_detect = false, strict_mode = false, ignore_errors = true)"
    )
    return _select({f: made.get(f) or group(f) for f in fields}, f"({_select(parsed, lines)})")


def _made(format: str, group: Group) -> dict[str, str]:
    """In SQL, those of a `TextFormat.made` that a rule may need."""
    if format == text_formats.ACCESS.name:
        method, path, protocol = (
            f"NULLIF(regexp_extract({group('request')}, {literal(text_formats.REQUEST)}, {at}), '')"
            for at in (1, 2, 3)
        )
        return {"method": f"COALESCE({method}, '(no method)')", "path": path, "protocol": protocol}
    if format == text_formats.FAST_ALERTS.name:
        year_last, year_first = r"'20\3-\1-\2 '", r"'20\1-\2-\3 '"
        order = f"CASE WHEN {group('quote')} IS NULL THEN {year_last} ELSE {year_first} END"
        made = {"time": f"regexp_replace({group('time')}, {literal(text_formats.FAST_TIME)}, {order})"}
        for side, text in (("src", group("from")), ("dest", group("to"))):
            has_port = (
                f"{group('protocol')} IN ('TCP', 'UDP', 'SCTP') "
                f"OR regexp_matches({text}, {literal(text_formats.HAS_PORT)})"
            )
            address, port = (
                f"CASE WHEN {has_port} THEN "
                f"NULLIF(regexp_extract({text}, {literal(text_formats.WITH_PORT)}, {at}), '') END"
                for at in (1, 2)
            )
            made |= {f"{side}_ip": f"COALESCE({address}, {text})", f"{side}_port": port}
        return made
    if format in (text_formats.SYSLOG.name, PATTERN):
        return {}
    is_log4j = f"regexp_matches({group('message')}, {literal(text_formats.LOG4J)})"
    dated = rf"regexp_replace({group('time')}, '^(\d\d)/(\d\d)/(\d\d) ', '20\1-\2-\3 ')"
    return {"time": f"CASE WHEN {is_log4j} THEN {dated} ELSE {group('time')} END"}
