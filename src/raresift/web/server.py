"""Serving the page on loopback."""

import errno
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from raresift.errors import InputError
from raresift.project.project import OpenProject
from raresift.report.drawing import ChartRenderer
from raresift.review.session import ReviewSession
from raresift.web.app import create_app

HOST = "127.0.0.1"
USUAL_PORT = 8642
# While a refit runs Python code, a request waits this long for each of its turns. The default is 5 ms.
SWITCH_SECONDS = 0.0005


def listen(port: int | None) -> socket.socket:
    """With no port: the usual one, or any if that is taken."""
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise InputError(f"Port {port} {cause}. Choose another with --port, or leave --port out.") from None
    # Without this, each small reply waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class PageServer:
    """Its socket already listens, so `url` may be opened before `run` is called."""

    def __init__(
        self, session: ReviewSession, renderer: ChartRenderer, listener: socket.socket, reviewer: str
    ) -> None:
        token = secrets.token_urlsafe(32)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        self._listener = listener
        config = uvicorn.Config(
            create_app(session, renderer, token, reviewer),
            access_log=False,  # it would hold the token
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl+C or `stop`."""
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            with suppress(KeyboardInterrupt):
                self._server.run([self._listener])
        finally:
            sys.setswitchinterval(usual)

    def stop(self) -> None:
        self._server.should_exit = True


@contextmanager
def page_server(project: OpenProject, port: int | None = None, reviewer: str = "") -> Iterator[PageServer]:
    with (
        listen(port) as listener,
        closing(ReviewSession(project)) as session,
        closing(ChartRenderer()) as renderer,
    ):
        yield PageServer(session, renderer, listener, reviewer)
