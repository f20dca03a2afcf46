"""Options that several calls share. They are named and explained once, in a dataclass."""

import difflib
import inspect
from collections.abc import Callable, Collection
from dataclasses import fields
from functools import wraps
from inspect import Parameter
from typing import Any, TypeVar, cast

from raresift.errors import InputError

Call = TypeVar("Call", bound=Callable[..., Any])


def with_options(group: Any) -> Callable[[Call], Call]:
    """Name the fields of `group` in a call's signature and help, in the place of its `**`.

    Those that are given, and not None, arrive there. Any other keyword is refused.
    """
    shared = {
        field.name: Parameter(
            field.name, Parameter.KEYWORD_ONLY, default=None, annotation=cast(Any, field.type) | None
        )
        for field in fields(group)
    }

    def decorate(call: Call) -> Call:
        own = inspect.signature(call)
        listed = [*(p for p in own.parameters.values() if p.kind != p.VAR_KEYWORD), *shared.values()]
        known = [parameter.name for parameter in listed[1:]]

        @wraps(call)
        def checked(*arguments: Any, **given: Any) -> Any:
            for name in given:
                if name not in known:
                    raise InputError(_unknown(call.__name__, name, known))
            return call(*arguments, **{k: v for k, v in given.items() if v is not None or k not in shared})

        checked.__signature__ = own.replace(parameters=listed)  # type: ignore[attr-defined]
        checked.__doc__ = "\n\n".join(inspect.getdoc(each) or "" for each in (call, group))
        return cast(Call, checked)

    return decorate


def _unknown(call: str, name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"{call} has no option {name!r}. {hint}It takes {', '.join(known)}."


def refuse_reading(given: Collection[str]) -> None:
    """For a call that was given no data."""
    for name in given:
        raise InputError(
            f"--{name.replace('_', '-')} says how to read a file, and none was given. Leave it out."
        )
