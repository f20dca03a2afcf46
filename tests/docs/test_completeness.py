"""Every command, option, call and parameter is in the manual, and every call explains itself."""

import inspect
import re
from pathlib import Path

import pytest
import typer

import raresift
from raresift import InputError, Model, Project
from raresift.cli import app
from raresift.scoring.labeller import Labeller

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
PYTHON = (DOCS / "python.md").read_text(encoding="utf-8")
COMMANDS = typer.main.get_command(app).commands

# For the layers above. Any other method is public, and must be in the manual.
PLUMBING = {
    *("audits", "check_output", "contents", "explain_row", "fill_cache", "fit", "forget_fit", "lines_of"),
    *("pinned", "verdicts"),
    *("list_parts", "store", "take_in", "writing_parts", "check_ready", "check_timed", *vars(Labeller)),
}


def methods_of(owner):
    found = inspect.getmembers(owner, inspect.isroutine)
    return {n: m for n, m in found if not n.startswith(("_", "set_")) and m.__module__.startswith("raresift")}


def section(heading):
    return PYTHON.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def code_words(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_the_manual_lists_just_the_commands_that_there_are():
    table = (DOCS / "commands.md").read_text(encoding="utf-8").partition("\n## ")[0]
    assert set(re.findall(r"^\| `([a-z]+)\b", table, re.M)) == set(COMMANDS)


def test_every_option_is_in_the_manual_and_has_help():
    said = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", MANUAL))
    options = [(name, p) for name, command in COMMANDS.items() for p in command.params if p.opts[0][0] == "-"]
    assert len(options) > 100
    assert [(name, p.opts) for name, p in options if not said.intersection(p.opts) or not p.help] == []


@pytest.mark.parametrize("owner", [Project, Model])
def test_every_call_and_parameter_is_in_the_manual_and_in_help(owner):
    calls = {name: call for name, call in methods_of(owner).items() if name not in PLUMBING}
    lines = [line for line in section(owner.__name__).splitlines() if line.startswith("| `")]
    listed = {
        name: line for line in lines for name in re.findall(r"`(?:\w+\.)?(\w+)\(", line.split(" | ")[0])
    }
    assert set(listed) == set(calls)
    in_tables_of_options = code_words(" ".join(re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", PYTHON, re.M)))
    for name, call in calls.items():
        parameters = [p for p in inspect.signature(call).parameters.values() if p.name != "self"]
        assert call.__doc__ and all(p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters), name
        assert {p.name for p in parameters} <= code_words(listed[name]) | in_tables_of_options, name
        assert {p.name for p in parameters if p.default is not p.empty} <= code_words(call.__doc__), name


@pytest.mark.parametrize("name", ["EventDetector", "NoveltyFilter", "TANClassifier"])
def test_every_estimator_is_in_the_manual_with_its_parameters_and_calls(name):
    estimator, text = getattr(raresift, name), section("Estimators")
    (row,) = (line for line in text.splitlines() if line.startswith(f"| `{name}` |"))
    assert set(estimator().get_params()) <= code_words(row) & code_words(estimator.__doc__)
    assert set(methods_of(estimator)) <= code_words(text)


def test_a_mistyped_option_is_refused_and_none_means_as_before(create, alerts):
    project = create(alerts, decimal=",")
    with pytest.raises(InputError, match="Did you mean 'threshold'"):
        project.tune(treshold=1)
    assert project.add(alerts, encoding=None, decimal=None) == 0
