"""The options that say which part of a video is looked at, and how closely."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifeclef.app.options import argument, option

if TYPE_CHECKING:
    from lifeclef.fish.frames import Excerpt


def _seconds(text: str) -> float:
    """Read a time.

    >>> _seconds("90"), _seconds("1:30"), _seconds("1:00:00,5")
    (90.0, 90.0, 3600.5)
    """
    parts = reversed(str(text).replace(",", ".").split(":"))
    return sum(float(part) * 60.0**place for place, part in enumerate(parts))


def _time(description: str) -> object:
    return typer.Option(parser=_seconds, metavar="TIME", help=description)


Video = Annotated[Path, argument("VIDEO", "A file, or a folder of frames.")]
Videos = Annotated[Path, argument("VIDEOS", "A video, a folder of videos or frames, or a table.")]
Zoom = Annotated[
    float, option("N", "Look at frames this many times larger, for small fish.", min=0)
]


@dataclass(frozen=True)
class Part:
    start: Annotated[float, _time("Begin this far into each deployment: seconds, or h:mm:ss.")] = 0
    duration: Annotated[float | None, _time("Stop after this long.")] = None
    fps: Annotated[
        float | None, option("N", "Take this many frames a second; by default, all.", min=0)
    ] = None
    frame_rate: Annotated[
        float, option("N", "The frames a second of a folder of pictures.", min=0)
    ] = 25

    def as_excerpt(self) -> "Excerpt":
        from lifeclef.fish.frames import Excerpt

        return Excerpt(**vars(self))
