"""Numbers that users can set in the environment."""

import os

from lifeclef.learn.attempts import CannotWorkError


def setting(name: str, default: float) -> float:
    """Read a positive number."""
    text = os.environ.get(name) or str(default)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = 0
    if not 0 < number < 1e6:
        raise CannotWorkError(f"{name} is '{text}': give a number above 0, such as {default:g}.")
    return number
