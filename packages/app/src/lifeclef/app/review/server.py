"""Serving the page, to this computer only."""

import logging
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path

import uvicorn

from lifeclef.app.review.routes import make_app
from lifeclef.app.review.session import Session
from lifeclef.app.review.views import Place, view
from lifeclef.common.errors import LifeclefError

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642  # so that an open page finds a server that was started again


def serve(session: Session, port: int | None, open_browser: bool) -> None:
    """Print the page's address, and serve it until Ctrl-C. Port 0 is any that is free."""
    with _listen(port) as listener, _quiet_decoders():
        view(session, Place())  # the first record is rendered while the browser opens
        config = uvicorn.Config(make_app(session), log_level="warning", ws="none", lifespan="off")
        # Without this, the two halves of a reply can wait 40 ms for each other.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        log.info("Each decision is saved in %s. Ctrl-C ends the review.", session.desk.store.path)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@contextmanager
def _quiet_decoders() -> Iterator[None]:
    """The MP3 decoder complains after every seek. Python's own messages still get through."""
    with os.fdopen(os.dup(2), "w", 1) as terminal, redirect_stderr(terminal):
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:  # another review has it
            return _listen(0)
        raise LifeclefError(f"Port {port} cannot be used: choose another with --port.") from error
