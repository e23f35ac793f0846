"""Keeping other web sites out. A browser lets any page send requests to this computer."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any other name may be a site's own, made to point here. The port may be an SSH tunnel's.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_MOST_BYTES = 10_000  # in a request
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        refusal = _refusal(scope) if scope["type"] == "http" else ""
        app = JSONResponse({"detail": refusal}, 403) if refusal else self.app
        await app(scope, receive, send_guarded)


def _refusal(scope: Scope) -> str:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return "This page is only served as 127.0.0.1 or localhost."
    reads = scope["method"] in ("GET", "HEAD")
    own = f"http://{host}"
    is_link = reads and scope["path"] == "/"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", own if reads else "") != own or (is_foreign and not is_link):
        return "Only the review page itself may ask this."
    length = headers.get("content-length", "0" if reads else "")
    if not length.isdecimal() or int(length) > _MOST_BYTES:
        return f"A request must state its length, which is {_MOST_BYTES:,} bytes at most."
    return ""
