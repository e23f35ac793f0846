"""`motion`: a video's moving objects, as a picture for each frame."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lifeclef.fish.frames import EVERY_FRAME, Excerpt, Reading, check_zoom

if TYPE_CHECKING:
    from lifeclef.common.tables import PathLike
    from lifeclef.learn.in_memory import Media
    from lifeclef.learn.skipped import Skipped

_MASKS = "[0-9]" * 6 + ".png"


def motion(
    video: Media,
    out: PathLike,
    *,
    method: str | None = None,
    graded: bool = False,
    excerpt: Excerpt = EVERY_FRAME,
    zoom: float = 1.0,
    overwrite: bool = False,
) -> list[Skipped]:
    """Write `out/000000.png` and so on: 255 where something moves, and 0 elsewhere.

    With `graded`, a pixel has a score from 0 to 255, and moves if that is at least 128. `zoom`
    analyses a large video in more detail. Damage to the video is logged and returned.
    """
    import cv2  # workers import this module, and must start quickly

    from lifeclef.fish.background import views
    from lifeclef.fish.frame_arrays import video_files
    from lifeclef.fish.picture_folders import picture_folder
    from lifeclef.fish.subtraction import MOVING, find_subtraction, motion_size
    from lifeclef.fish.videos import find_video, report_damage
    from lifeclef.learn.progress import track

    subtract = find_subtraction(method)
    check_zoom(zoom)
    with video_files(video) as files:
        reading = Reading(find_video(files), excerpt, threads=0)
        scored = subtract(views(reading, lambda size: motion_size(size, zoom)))
        with picture_folder(Path(out), _MASKS, reading.deployment.chapters, overwrite) as scratch:
            for view, scores in track(scored, reading.expected_frames(), "Subtracting"):
                picture = cv2.resize(scores, view.frame.size)
                if not graded:
                    picture = cv2.threshold(picture, MOVING - 1, 255, cv2.THRESH_BINARY)[1]
                name = f"{view.frame.number:06}.png"
                (scratch / name).write_bytes(cv2.imencode(".png", picture)[1].tobytes())
    return report_damage(reading.deployment, reading.problems)
