"""The commands that make a project again. They follow the fields of `Settings`, so none can be left out."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from raresift.io.columns import KEY_ROLES, ReadOptions, Schema, fold, split_names
from raresift.project.adding import intake
from raresift.project.fitting import head_start
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.scoring.settings import DEFAULT, Settings
from raresift.visible_text import visible

OLD, NEW = "PROJECT", "NEW"
_OPTIONS = {"start_from": "from", "roles": "role", "weights": "weight", "directions": "direction"}
_REPEATED = ("missing", "context", "ignore")


def commands(project: OpenProject, fit: Fit) -> list[str]:
    first, *later = _intakes(project, fit)
    begun = Settings.from_dict(first["settings"]) if "settings" in first else Settings()
    tuning = _roles(fit, [first, *later]) | tuning_options(fit.settings, begun)
    lines = [_line("init", [NEW, *_files(first)], first["options"])]
    lines += [_line("add", [NEW, *_files(each)], each["options"]) for each in later]
    if "k" in tuning and fit.settings.method != "paper":  # no other method accepts it
        lines.append(_line("tune", [NEW], {"method": "paper", "k": tuning.pop("k")}))
        tuning["method"] = fit.settings.method
    if fit.settings.policy:
        lines.append(_line("policy", [OLD], {"out": tuning["policy"]}))
    elif "start_from" in first["options"]:
        tuning["policy"] = DEFAULT
    if any(tuning.values()):
        lines.append(_line("tune", [NEW], tuning))
    if fit.verdicts:
        lines += [_line("export", [OLD, "tags.csv"], {}), _line("tag", [NEW, "tags.csv"], {})]
    return lines


def tuning_options(settings: Settings, before: Settings) -> dict[str, Any]:
    """What `tune` needs to get from `before` to `settings`. Most fields are an option of that name."""
    options: dict[str, Any] = {}
    for name in (field.name for field in fields(Settings)):
        now, then = getattr(settings, name), getattr(before, name)
        if now == then:
            continue
        if name in ("weights", "wildcards"):
            options["weights"] = _weights(settings, before)
        elif name in ("threshold_share", "threshold_score"):
            share = None if settings.threshold_share is None else f"{100 * settings.threshold_share:.15g}%"
            options["threshold"] = _text(
                share if settings.threshold_score is None else settings.threshold_score
            )
        elif name == "policy":
            options[name] = "policy.csv" if now else DEFAULT
        else:
            options[name] = _changed(now, then) if isinstance(now, Mapping) else _text(now)
    return options


def _weights(settings: Settings, before: Settings) -> dict[str, Any]:
    if settings.wildcards == before.wildcards:
        return _changed(settings.weights, before.weights)
    # Each overrules those before it, so all are given again.
    now = dict(settings.wildcards) | dict(settings.weights)
    return {name: DEFAULT for name in (*dict(before.wildcards), *before.weights) if name not in now} | now


def _changed(now: Mapping[str, Any], then: Mapping[str, Any]) -> dict[str, Any]:
    return {name: now.get(name, DEFAULT) for name in {**then, **now} if now.get(name) != then.get(name)}


def _intakes(project: OpenProject, fit: Fit) -> list[dict[str, Any]]:
    """Earlier releases kept no record of `init`, so its options are then worked out from the columns."""
    kept: list[dict[str, Any]] = project.database.get(intake.RECORD) or []
    if kept and "settings" in kept[0]:
        return kept
    source = fit.prepared.line_schema or fit.prepared.rows.schema
    added = [n for e in kept for n in e["files"]]
    usual = asdict(ReadOptions())
    options = {name: value for name, value in asdict(source.options).items() if value != usual[name]}
    if project.database.get(head_start.DOCUMENT):
        options["start_from"] = "OTHER"
    files = [file["name"] for file in project.database.get("inputs") if file["name"] not in added]
    return [{"files": files, "options": head_start.said_of(source) | options}, *kept]


def _roles(fit: Fit, intakes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Those that the user chose after the rows came in."""
    lines = fit.prepared.line_schema or Schema(())
    columns = [c for c in lines.columns if c.role in ("context", "ignore")]
    columns += [c for c in fit.prepared.rows.schema.columns if not (lines.log and c.role in KEY_ROLES)]
    names, given = [column.name for column in columns], dict[str, str]()
    for options in (each["options"] for each in intakes):
        for role in (*KEY_ROLES, "context", "ignore"):
            given |= {fold(name): role for name in split_names(options.get(role) or (), names)}
        given |= {fold(name): role for name, role in options.get("roles", {}).items()}
    chosen = [column for column in columns if column.is_said and column.role != "id"]
    roles = {c.name: c.role if c.chosen_by == "user" else "detector" for c in chosen if not c.levels}
    return {
        "roles": {name: role for name, role in roles.items() if given.get(fold(name)) != role},
        "levels": {column.name: column.levels for column in chosen if column.levels},
    }


def _files(taken: Mapping[str, Any]) -> list[str]:
    return ["./" * name.startswith("-") + name for name in taken["files"]] or ["DATA"]


def _line(command: str, arguments: Sequence[str], options: Mapping[str, Any]) -> str:
    return " ".join(map(_quoted, ["raresift", command, *arguments, *_words(options)]))


def _words(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        if isinstance(given, Mapping):
            values = [f"{key}={_text(value)}" for key, value in given.items()]
        else:
            values = given if name in _REPEATED and not isinstance(given, str) else [given]
        for value in values:
            yield from ("--" + _OPTIONS.get(name, name).replace("_", "-"), _text(value))


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return DEFAULT if value is None else str(value)


def _quoted(word: str) -> str:
    """A character that would be drawn as its code is given as bytes, which Bash and Zsh read.

    >>> print(_quoted("a b"), _quoted("a\\u202e"))
    'a b' $'a\\xe2\\x80\\xae'
    """
    if visible(word) == word and not {"\r", "\n"} & set(word):
        return shlex.quote(word)
    plain = set(range(32, 127)) - set(b"\\'")
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in data) + "'"
