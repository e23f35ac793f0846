"""Checking a model's answers by eye and ear, on a local page."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lifeclef.common.tables import Data, PathLike


def review(
    table: PathLike,
    *,
    data: Data | None = None,
    examples: Sequence[PathLike] | None = None,
    model: PathLike | None = None,
    decisions: PathLike | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve the page for predictions or detections until Ctrl-C.

    `data` and `model` are what they were made from; by default the note beside the table says.
    `examples` is labelled DATA to show beside them, and to train on with the decisions.
    """
    with _without_collecting(), ThreadPoolExecutor(1) as thread:
        from lifeclef.app.review.session import open_session

        # Arrow reads a large table on other cores, and FastAPI is imported meanwhile.
        server = thread.submit(import_module, f"{__name__}.server")
        session = open_session(table, data, examples or (), model, decisions)
    with session:
        server.result().serve(session, port, browser)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Starting up makes many objects and no garbage, which a pause would later search too."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
