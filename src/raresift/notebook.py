"""How objects look in a notebook. Every value is escaped, so users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence

from raresift.visible_text import as_html


def panel(title: str, *parts: str) -> str:
    """The classes keep a notebook from reading dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{as_html(title)}</b></p>{"".join(parts)}</div>'


def paragraph(text: str) -> str:
    return f"<p>{as_html(text)}</p>" if text else ""


def record(values: Mapping[str, object]) -> str:
    """One line under its names, without what is empty."""
    filled = {name: value for name, value in values.items() if value is not None}
    return table(list(filled), [list(filled.values())] if filled else [])


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        shown = ("" if c is None else f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells)
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{as_html(c)}</{tag}>' for c in shown) + "</tr>"
        )

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>" if body else ""
