"""Serving the page, to this computer only."""

import logging
import socket
import threading
import webbrowser
from contextlib import suppress

import uvicorn

from lifeclef.app.review.routes import make_app
from lifeclef.app.review.session import Session
from lifeclef.common.errors import LifeclefError

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642  # so that an open page finds a server that was started again


def serve(session: Session, port: int | None = None, *, open_browser: bool = True) -> None:
    """Print the page's address, and serve it until Ctrl-C. Port 0 is any that is free."""
    config = uvicorn.Config(make_app(session), log_level="warning", ws="none", lifespan="off")
    with _listen(port) as listener:
        # Without this, the two halves of a reply can wait 40 ms for each other.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        log.info("Each decision is saved in %s. Ctrl-C ends the review.", session.desk.store.path)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:  # another review has it
            return _listen(0)
        raise LifeclefError(f"Port {port} cannot be used: choose another with --port.") from error
