"""The one exception that users see, and the way that messages list things."""

from collections.abc import Collection
from itertools import islice


class LifeclefError(Exception):
    """Bad input. The message names the place, what was found and the way out."""


class OptionError(LifeclefError):
    """Options that do not go together, whatever the data."""


def list_some(items: Collection[object], most: int = 5) -> str:
    """Join the first few items for a message.

    >>> list_some(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    shown = ", ".join(map(str, islice(items, most)))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Put a number before its noun.

    >>> counted(1, "file"), counted(1200, "query", "queries")
    ('1 file', '1,200 queries')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_line(cause: object) -> str:
    r"""Quote a library's error, without the advice for programmers that follows it.

    >>> first_line(RuntimeError("Out of memory.\nCompile with DEBUG."))
    'Out of memory'
    """
    return str(cause).strip().partition("\n")[0].rstrip(".")
