"""Fish in their boxes, with some of the water around them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from lifeclef.fish.seeking import frames_at
from lifeclef.fish.videos import as_video

_SURROUNDINGS = 2.2  # the view is this many times as large as the box
_YELLOW = (255, 214, 10)


def boxed_fish(
    path: str, boxes: Sequence[Mapping[Any, Any]], size: tuple[int, int]
) -> Iterator[Image.Image]:
    """Yield a picture for each `frame, x, y, width, height` of one video."""
    frames = frames_at(as_video(path, path), [int(box["frame"]) for box in boxes])
    for pixels, box in zip(frames, boxes, strict=True):
        frame, shape = Image.fromarray(pixels), np.array(size)
        corner, sides = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
        scale = min((sides.clip(8) * _SURROUNDINGS / shape).max(), (frame.size / shape).min())
        scale = max(scale, (sides / shape).max())  # the whole fish, even if water must be added
        view = shape * scale
        first = (corner + (sides - view) / 2).clip(None, frame.size - view).clip(0)
        picture = frame.crop((*first, *(first + view))).resize(size, Image.Resampling.BICUBIC)
        outline = [*((corner - first) / scale - 4), *((corner + sides - first) / scale + 4)]
        ImageDraw.Draw(picture).rectangle(outline, outline="black", width=3)  # for bright water
        ImageDraw.Draw(picture).rectangle(outline, outline=_YELLOW, width=2)
        yield picture
