"""The commands that only `lifeclef fish` has."""

from pathlib import Path
from typing import Annotated

from lifeclef.app import answer_options as answers
from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.options import argument, flag, option
from lifeclef.app.video_options import Part, Video, Videos, Zoom

MOTION_METHODS = {
    "median": "the default: a running median of the background",
    "mog2": "OpenCV's mixture of Gaussians",
    "knn": "OpenCV's nearest neighbours",
}
_Boxes = Annotated[Path, argument("BOXES", "What detect wrote, or annotations.")]


def detect(
    model: options.Model,
    videos: Videos,
    out: options.OutFile,
    *,
    threshold: options.Threshold = None,
    part: Part,
    zoom: Zoom = 1,
    asked: answers.Answers,
    place: answers.Place,
    machines: options.Machines,
    overwrite: options.Overwrite = False,
) -> None:
    """Find, track, name and count fish.

    --out gets the boxes, and the counts and the tracks' rankings go beside it. MODEL may also be
    the word motion, which needs no training and names nothing. --threshold is about 0.5 by
    default. After an interruption, the same command goes on where it stopped.
    """
    from lifeclef import fish
    from lifeclef.app.answer_summary import counts_text
    from lifeclef.fish.survey_files import MOTION, counts_table, write_detections
    from lifeclef.learn.model_folder import CARD
    from lifeclef.learn.skipped import skipped_list

    at, date = answers.position(place.at), answers.day(place.date)
    keywords = asked.keywords(place.load_prior(machines.device))
    is_untrained = model == Path(MOTION) and not (model / CARD).exists()
    done = write_detections(
        videos,
        out,
        None if is_untrained else fish.load(model, device=machines.device),
        threshold=threshold,
        excerpt=part.as_excerpt(),
        zoom=zoom,
        at=at,
        date=date,
        workers=machines.as_workers(),
        overwrite=overwrite,
        **keywords,
    )
    print(counts_text(done.first_seen, counts_table(out)))
    finish(out, done.skipped, skipped_list(out))


def motion(
    video: Video,
    out: options.OutFolder,
    *,
    method: options.Method = None,
    graded: Annotated[bool, flag("--graded", "Write scores of 0 to 255, for a ROC curve.")] = False,
    part: Part,
    zoom: Zoom = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a mask of what moves in each frame.

    It needs no model. The masks are 000000.png and so on: 255 where something moves, else 0.
    """
    from lifeclef import fish
    from lifeclef.fish.subtraction import find_subtraction

    options.as_usage_error(find_subtraction, method, "--method")
    excerpt = part.as_excerpt()
    damage = fish.motion(
        video, out, method=method, graded=graded, excerpt=excerpt, zoom=zoom, overwrite=overwrite
    )
    finish(out, damage)


def draw(
    boxes: _Boxes,
    video: Video,
    out: Annotated[Path, option("FILE.mp4", "The video to write.")],
    part: Part,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw boxes and names on a video, to watch in a browser."""
    from lifeclef.fish import drawing

    finish(out, drawing.draw(boxes, video, out, excerpt=part.as_excerpt(), overwrite=overwrite))


def stills(
    boxes: _Boxes, videos: Videos, out: options.OutFolder, overwrite: options.Overwrite = False
) -> None:
    """Draw the frame of each MaxN, to check the counts by eye."""
    from lifeclef.fish import drawing

    finish(out, drawing.stills(boxes, videos, out, overwrite=overwrite))
