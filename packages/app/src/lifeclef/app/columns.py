"""Text in aligned columns."""

from collections.abc import Iterable, Sequence


def columns(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    """Align cells under each other."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)
