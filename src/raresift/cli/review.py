"""The command that serves the review page."""

import threading
from typing import Annotated
from urllib.parse import quote

from typer import Option

import raresift
from raresift.cli.options import ProjectPath
from raresift.cli.terminal import say
from raresift.errors import InputError


def review(
    project: ProjectPath,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Default: 8642, or any that is free.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    reviewer: Annotated[str, Option(metavar="NAME", help="Who tags. The page can change it.")] = "",
) -> None:
    """Tag cards, tune and see the results in a browser."""
    import webbrowser

    from raresift.project.tags.tagging import LONGEST_NAME
    from raresift.web.server import page_server

    if len(reviewer) > LONGEST_NAME:
        raise InputError(f"A reviewer's name may have {LONGEST_NAME} characters. Shorten it.")
    with raresift.Project.open(project) as opened, page_server(opened, port, reviewer.strip()) as server:
        print(server.url, flush=True)
        say("The review page is at this address. Each tag is saved as you give it. Stop with Ctrl+C.")
        if not no_browser:
            own = f"{server.url}&reviewer={quote(reviewer.strip())}" if reviewer.strip() else server.url
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[own], daemon=True).start()
        server.run()
