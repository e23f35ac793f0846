"""`lifeclef cache`."""

import logging
from typing import Annotated

import typer

log = logging.getLogger(__name__)


def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete all that can be worked out again.")
    ] = False,
) -> None:
    """Show how much the cache holds, or clear it.

    LIFECLEF_CACHE names its folder, and LIFECLEF_CACHE_GB sets its limit.
    """
    from rich.filesize import decimal

    from lifeclef.learn import cache

    if clear:
        log.info("Freed %s.", decimal(cache.clear()))
    used = cache.usage()
    print(f"{used.folder} holds {decimal(used.size)}; its limit is {decimal(used.limit)}.")
    for kind, size in used.sizes.items():
        if used.files[kind]:
            print(f"  {kind:12}{decimal(size):>10}{used.files[kind]:>10,} files")
