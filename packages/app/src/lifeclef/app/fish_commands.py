"""The commands that only `lifeclef fish` has."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from lifeclef.app import answer_options as answers
from lifeclef.app import options

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_PART = "What is analysed"
_MOST_SHOWN = 30  # rows of counts


def _part(metavar: str, description: str) -> Any:
    return typer.Option(min=0, metavar=metavar, help=description, rich_help_panel=_PART)


def _seconds(text: str) -> float:
    """Read a time.

    >>> _seconds("90"), _seconds("1:30"), _seconds("1:00:00,5")
    (90.0, 90.0, 3600.5)
    """
    parts = reversed(str(text).replace(",", ".").split(":"))
    return sum(float(part) * 60.0**place for place, part in enumerate(parts))


def _time(description: str) -> Any:
    return typer.Option(parser=_seconds, metavar="TIME", help=description, rich_help_panel=_PART)


Start = Annotated[float, _time("Begin this far into each deployment: seconds, or h:mm:ss.")]
Duration = Annotated[float | None, _time("Stop after this long.")]
Fps = Annotated[float | None, _part("N", "Take this many frames a second; by default, all.")]
FrameRate = Annotated[float, _part("N", "The frames a second of a folder of pictures.")]
Zoom = Annotated[float, _part("N", "Look at frames this many times larger, for small fish.")]
Video = Annotated[Path, typer.Argument(metavar="VIDEO", help="A file, or a folder of frames.")]
Videos = Annotated[
    Path,
    typer.Argument(metavar="VIDEOS", help="A video, a folder of videos or frames, or a table."),
]
Boxes = Annotated[Path, typer.Argument(metavar="BOXES", help="Detections, or annotations.")]


def detect(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A folder that train wrote, or the word motion.")
    ],
    videos: Videos,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file of boxes to write.")],
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="S", help="The score that a box needs; by default about 0.5."
        ),
    ] = None,
    start: Start = 0,
    duration: Duration = None,
    fps: Fps = None,
    frame_rate: FrameRate = 25,
    zoom: Zoom = 1,
    top: options.Top = 100,
    precision: answers.Precision = 0.9,
    unknown_share: answers.UnknownShare = None,
    taxonomy: answers.Taxonomy = None,
    prior: answers.PriorFolder = None,
    at: answers.At = None,
    date: answers.Date = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find, track, name and count fish. The counts and the tracks' rankings go beside --out."""
    from lifeclef import fish
    from lifeclef.fish.survey_files import MOTION, counts_table, write_detections
    from lifeclef.learn.model_folder import CARD
    from lifeclef.learn.skipped import skipped_list

    is_untrained = model == Path(MOTION) and not (model / CARD).exists()
    done = write_detections(
        videos,
        out,
        None if is_untrained else fish.load(model),
        overwrite=overwrite,
        excerpt=fish.Excerpt(start, duration, fps, frame_rate),
        threshold=threshold,
        zoom=zoom,
        top=top,
        precision=precision,
        unknown_share=answers.share(unknown_share),
        taxonomy=taxonomy,
        prior=answers.load_prior(prior),
        at=answers.position(at),
        date=answers.day(date),
        workers=options.workers(workers, cluster),
    )
    print(_counts_text(done.first_seen, counts_table(out)))
    options.finish(out, len(done.skipped), skipped_list(out))


def motion(
    video: Video,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of masks to write.")],
    method: Annotated[
        Literal["median", "mog2", "knn"], typer.Option(help="Ours, or one of OpenCV's baselines.")
    ] = "median",
    graded: Annotated[
        bool, typer.Option("--graded", help="Write scores of 0 to 255, for a ROC curve.")
    ] = False,
    start: Start = 0,
    duration: Duration = None,
    fps: Fps = None,
    frame_rate: FrameRate = 25,
    zoom: Zoom = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a mask of what moves in each frame. It needs no model."""
    from lifeclef import fish

    excerpt = fish.Excerpt(start, duration, fps, frame_rate)
    damage = fish.motion(
        video, out, method=method, graded=graded, excerpt=excerpt, zoom=zoom, overwrite=overwrite
    )
    _finish(out, len(damage))


def draw(
    boxes: Boxes,
    video: Video,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The MP4 file to write.")],
    start: Start = 0,
    duration: Duration = None,
    fps: Fps = None,
    frame_rate: FrameRate = 25,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw boxes and names on a video, to watch in a browser."""
    from lifeclef.fish import Excerpt, drawing

    excerpt = Excerpt(start, duration, fps, frame_rate)
    _finish(out, len(drawing.draw(boxes, video, out, excerpt=excerpt, overwrite=overwrite)))


def stills(
    boxes: Boxes,
    videos: Videos,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of pictures to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Draw the frame of each MaxN, to check the counts by eye."""
    from lifeclef.fish import drawing

    _finish(out, len(drawing.stills(boxes, videos, out, overwrite=overwrite)))


def add_commands(commands: typer.Typer) -> None:
    for command, example in (
        (detect, "detect model videos/ --out reef.csv"),
        (motion, "motion dive.mp4 --out masks"),
        (draw, "draw reef.csv videos/dive.mp4 --out dive-named.mp4"),
        (stills, "stills reef.csv videos/ --out maxn"),
    ):
        commands.command(epilog=f"Example: lifeclef fish {example}")(command)


def _finish(out: Path, damaged: int) -> None:
    log.info("Wrote %s.", out)
    if damaged:
        raise typer.Exit(options.SOME_FILES_SKIPPED)


def _counts_text(seen: "pd.DataFrame", path: Path) -> str:
    from lifeclef.app.display import columns

    if seen.empty:
        return "No fish were found."
    rows = [
        (
            row["deployment"],
            row["species"],
            row["max_n"],
            _clock(row["max_n_time"]),
            f"{row['max_n_probability']:.2f}".replace("nan", ""),
            f"{row['mean_count']:.3f}",
            row["tracks"],
        )
        for row in seen.head(_MOST_SHOWN).to_dict("records")
    ]
    table = columns(
        [("deployment", "species", "MaxN", "at", "probability", "MeanCount", "tracks"), *rows]
    )
    return f"{table}\n{'The rest' if len(seen) > len(rows) else 'These'} are in {path}."


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"
