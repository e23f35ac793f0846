"""What the page shows and plays: the claims, and known examples of each species."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lifeclef.app.previews import Preview, as_jpeg, preview
from lifeclef.app.review.desk import SHOWN_SECONDS, Desk
from lifeclef.common.boxes.reading import has_boxes, read_boxes
from lifeclef.common.decisions import Box
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import SOUNDS, split_suffix
from lifeclef.common.names import fold
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import has_events, read_events
from lifeclef.common.tables import Source

Look = Literal["small", "large", "close"]
_MOST_SECONDS = 300  # of a sound, on a closer look
SHOWN_EXAMPLES = 4
_MOST_EXAMPLES = 6  # that are kept for a species, from each source
_SIZES: dict[Look, tuple[int, int]] = {
    "small": (360, 270),
    "large": (1200, 900),
    "close": (3200, 3200),
}
_SPECTROGRAMS: dict[Look, tuple[int, int]] = {
    "small": (480, 240),
    "large": (1000, 400),
    "close": (2000, 400),
}
_STILL, _GRIDS = (320, 240), ((3, 2), (2, 2), (2, 1), (1, 1))
_FILM, _FILM_FRAMES, _FILM_MILLISECONDS = (640, 480), 16, 150


@dataclass(frozen=True)
class Exhibit:
    """A file, a span of it, or a track with each box in its own video."""

    path: str
    span: tuple[float, float] | None = None
    boxes: tuple[Box, ...] = ()  # their `video` is a path

    @property
    def medium(self) -> str:
        is_sound = split_suffix(self.path)[1] in SOUNDS
        return "video" if self.boxes else "sound" if is_sound or self.span else "picture"

    def exists(self) -> bool:
        paths = {self.path, *(box.video for box in self.boxes)}
        return all(path and Path(path).exists() for path in paths)


class Exhibits:
    """Exhibits go by numbers: the claims' own, and then those of the labelled examples."""

    def __init__(
        self, desk: Desk, labelled: Sequence[Source], trained_on: Mapping[str, list[str]]
    ) -> None:
        self.desk = desk
        found = [pair for source in labelled for pair in _read_examples(source)]
        found += [(name, Exhibit(path)) for name, paths in trained_on.items() for path in paths]
        self.species = list(dict.fromkeys(name for name, _ in found))
        self._examples = list(dict.fromkeys(exhibit for _, exhibit in found))
        numbers = {one: len(desk.claims) + place for place, one in enumerate(self._examples)}
        self._of_species: defaultdict[str, dict[int, None]] = defaultdict(dict)
        for name, exhibit in found:
            self._of_species[fold(name)][numbers[exhibit]] = None
        self._painters = ThreadPoolExecutor(2)
        self.render = lru_cache(maxsize=128)(self._begin)

    def __len__(self) -> int:
        return len(self.desk.claims) + len(self._examples)

    def __getitem__(self, number: int) -> Exhibit:
        desk = self.desk
        if number >= len(desk.claims):
            return self._examples[number - len(desk.claims)]
        boxes = tuple(box._replace(video=desk.paths[box.video]) for box in desk.boxes(number))
        return Exhibit(desk.path(number), desk.span(number), boxes)

    def examples(self, species: str, but: int | None = None) -> list[int]:
        """Give labelled examples and, for half of the places or more, the first named here."""
        named = [n for n, one in self.desk.outcomes.items() if one.species == species and n != but]
        labelled = [n for n in self._of_species.get(fold(species), ()) if self[n].exists()]
        labelled = labelled[: max(SHOWN_EXAMPLES // 2, SHOWN_EXAMPLES - len(named))]
        return [*labelled, *named][:SHOWN_EXAMPLES] if species else []

    def close(self) -> None:
        self._painters.shutdown(cancel_futures=True)

    def _begin(self, number: int, look: Look) -> Future[Preview]:
        return self._painters.submit(_render, self[number], look)


def _render(exhibit: Exhibit, look: Look) -> Preview:
    if not exhibit.exists():
        raise LifeclefError("its file was not found")
    if not exhibit.boxes:
        start, end = exhibit.span or ((0, _MOST_SECONDS) if look == "close" else (None, None))
        row = {"path": exhibit.path, "medium": exhibit.medium, "start": start, "end": end}
        sizes = _SIZES | _SPECTROGRAMS if exhibit.medium == "sound" else _SIZES
        return preview(row, sizes[look], _MOST_SECONDS if look == "close" else SHOWN_SECONDS)
    if look == "small":
        largest = max(exhibit.boxes, key=lambda box: box.width * box.height)
        return Preview(as_jpeg(next(_stills([largest], _SIZES[look]))))
    if look == "close":
        first, *others = _stills(spread(exhibit.boxes, _FILM_FRAMES), _FILM)
        film = io.BytesIO()
        first.save(film, "WEBP", append_images=others, duration=_FILM_MILLISECONDS, method=0)
        return Preview(film.getvalue())
    columns, rows = next(grid for grid in _GRIDS if grid[0] * grid[1] <= len(exhibit.boxes))
    stills = _stills(spread(exhibit.boxes, columns * rows), _STILL)
    sheet = Image.new("RGB", (columns * (_STILL[0] + 4) - 4, rows * (_STILL[1] + 4) - 4))
    for place, still in enumerate(stills):
        row_number, column = divmod(place, columns)
        sheet.paste(still, (column * (_STILL[0] + 4), row_number * (_STILL[1] + 4)))
    return Preview(as_jpeg(sheet))


def spread(boxes: Sequence[Box], most: int) -> list[Box]:
    """Choose boxes evenly along a track."""
    count = min(most, len(boxes))
    return [boxes[int(place)] for place in (np.arange(count) + 0.5) * len(boxes) / count]


def _stills(boxes: Sequence[Box], size: tuple[int, int]) -> Iterator[Image.Image]:
    from lifeclef.app.previews.videos import boxed_fish

    for path, own in groupby(boxes, key=lambda box: box.video):
        yield from boxed_fish(path, [box._asdict() for box in own], size)


def _read_examples(source: Source) -> Iterator[tuple[str, Exhibit]]:
    """Choose a few of each species from any labelled DATA."""
    is_video = has_boxes(source)
    is_timed = not is_video and has_events(source)
    if is_video or is_timed:
        rows = read_boxes(source) if is_video else read_events(source)
    else:
        rows = read_records(source, labelled=True)
    rows = rows[(rows["species"] != "") & (rows["path"] != "")].sample(frac=1, random_state=0)
    for row in rows.groupby("species").head(_MOST_EXAMPLES).to_dict("records"):
        span = (row["start"], row["end"]) if is_timed else None
        boxes = (Box(row["path"], *(row[name] for name in Box._fields[1:])),) if is_video else ()
        yield row["species"], Exhibit(row["path"], span, boxes)
