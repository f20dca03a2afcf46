"""The one gate that every request passes: Host, Origin, token and size."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 512 * 1024
# Any port, so that a tunnel may end on another. A rebound DNS name fails on the name.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class RequestGuard:
    """Only the empty page and its files come without the token, so a new route is closed by default."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, send_safely)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        if not LOOPBACK.fullmatch(host):
            return 403, "This server answers only as 127.0.0.1 or localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        public = path == "/" or path.startswith("/static/")
        given = headers.get("authorization", "").encode()
        if not public and not secrets.compare_digest(given, self._authorization):
            return 401, "The token is missing or wrong. Open the address that `raresift review` printed."
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return 413, f"A request may have {LARGEST_BODY:,} bytes."
        return None
