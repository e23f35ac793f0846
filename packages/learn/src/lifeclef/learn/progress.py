"""Progress bars, on standard error and only for a person to see."""

from collections.abc import Iterable, Iterator
from functools import cache
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")


@cache
def _console() -> "Console":
    """Bars within bars must share one."""
    from rich.console import Console

    return Console(stderr=True)


def track(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Yield the items, showing how many are done."""
    from rich import progress

    console = _console()
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal or current_thread() is not main_thread(),
    ) as bar:
        if not bar.disable:
            console.show_cursor()  # or a killed run, or worker, would leave it hidden
        yield from bar.track(items, total=total, description=label)
