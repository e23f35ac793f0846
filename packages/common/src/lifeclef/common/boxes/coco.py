"""COCO's JSON, with the `videos` and frame numbers that video tools add to it."""

import posixpath
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotations import UNNAMED, Annotations
from lifeclef.common.boxes.box_tables import BOX, NO_NAME, boxes_from_cells, frame_numbers
from lifeclef.common.documents import read_json
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import plain_path
from lifeclef.common.shelf import named_after
from lifeclef.common.tables import Table
from lifeclef.common.values import TRUE

BEGINNING = re.compile(r'\s*\{.*?"(images|annotations|categories|videos)"\s*:\s*\[', re.DOTALL)
RESULTS = re.compile(r'\s*\[\s*\{[^}]*"image_id"')
_FRAME_KEYS = ("frame_index", "frame_id", "frame")


def parse_coco(path: Path) -> Annotations:
    """Read boxes. A crowd is optional: to find it or miss it changes no score."""
    document = read_json(path)
    try:
        if isinstance(document, list):
            raise ValueError(
                "it is a list of results, whose ids mean nothing without the truth. Put it in "
                "place of the annotations in a copy of the truth's file"
            )
        places_in = cache(partial(_places_on_disk, path))
        videos = {v["id"]: v.get("file_name") or v["name"] for v in document.get("videos", [])}
        pictures = {image["id"]: _place(image, videos, places_in) for image in document["images"]}
        species = {category["id"]: category["name"] for category in document.get("categories", [])}
        boxes = [
            (*pictures[box["image_id"]], *_describe(box, species))
            for box in document.get("annotations", [])
        ]
    except KeyError as error:
        raise LifeclefError(f"{path} cannot be read as COCO: it lacks {error}.") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise LifeclefError(f"{path} cannot be read as COCO: {error}.") from error
    columns = ["video", "frame", *BOX, "species", "track", "optional", "score", "probability"]
    rows = pd.DataFrame(boxes, range(1, len(boxes) + 1), columns, dtype=object).fillna("")
    rows = rows.astype("str")
    rows = rows.drop(columns=[name for name in columns[-2:] if (rows[name] == "").all()])
    places = pd.DataFrame(pictures.values(), list(pictures), ["video", "frame"], dtype="str")
    if (places["video"] == UNNAMED).any():
        rows, places["video"] = rows.drop(columns="video"), UNNAMED
    table = Table(places, str(path), "image")
    listed = places.assign(frame=frame_numbers(table))
    table.refuse(
        listed.duplicated(),
        "frame",
        "as is another picture's. Give each a video_id and frame_index.",
    )
    names = pd.DataFrame({"video": [*videos.values(), *listed["video"]] or [UNNAMED]}, dtype="str")
    found = boxes_from_cells(Table(rows, str(path), "annotation"))
    return Annotations(found.rows, names.drop_duplicates(), listed)


def _places_on_disk(path: Path, folder: str) -> dict[str, int]:
    """Number the pictures of a folder, unless they are stills from a video beside the file."""
    videos = (file for file in path.parent.iterdir() if file.suffix.lower() in media.VIDEOS)
    frames = Path(media.locator(path.parent)(folder or named_after(path.name)))
    if named_after(path.name) in (video.stem for video in videos) or not frames.is_dir():
        return {}
    return {plain_path(name): place for place, name in enumerate(media.list_frames(frames))}


def _place(
    image: dict[str, Any], videos: dict[Any, str], places_in: Callable[[str], dict[str, int]]
) -> tuple[str, Any]:
    """Give a picture's video and frame: as stated, or its folder and its place or number there."""
    folder, name = posixpath.split(plain_path(image.get("file_name", "")))
    frame = next((image[key] for key in _FRAME_KEYS if key in image), None)
    if frame is None and (frame := places_in(folder).get(name)) is None:
        if not (numbers := re.findall(r"\d+", media.split_suffix(name)[0])):
            raise ValueError(f"the picture '{name}' has no frame_index, and no number in its name")
        frame = numbers[-1]
    return videos[image["video_id"]] if videos else folder, frame


def _describe(box: dict[str, Any], species: dict[Any, str]) -> tuple[Any, ...]:
    x, y, width, height = box["bbox"]
    name = str(species[box["category_id"]]).strip() if species else ""
    track = box.get("track_id", (box.get("attributes") or {}).get("track_id"))  # CVAT's place
    is_optional = any(str(box.get(key)).lower() in TRUE for key in ("iscrowd", "ignore"))
    return x, y, width, height, name, track, is_optional, box.get("score"), box.get("probability")


def coco_document(boxes: Annotations) -> str:
    """Give all boxes. A listed frame of a video file is the picture `<video>/<frame>.png`."""
    rows, listed = boxes.rows, boxes.listed.sort_values(["video", "frame"], ignore_index=True)
    files = boxes.files.assign(id=np.arange(len(boxes.files)) + 1)
    sizes = files.columns.intersection(["width", "height"]).tolist()
    videos = files[["id", "video", *sizes]].astype(dict.fromkeys(sizes, "Int64"))
    pictures = {
        video: dict(enumerate(media.list_frames(Path(path))))
        if path and Path(path).is_dir()
        else {}
        for video, path in zip(boxes.names, files["path"], strict=True)
    }
    images = listed.merge(videos.rename(columns={"id": "video_id"}), on="video", how="left")
    images = images.assign(
        id=listed.index + 1,
        file_name=[
            f"{video}/{pictures[video].get(frame) or f'{frame:06}.png'}"
            for video, frame in listed.to_numpy().tolist()
        ],
    )
    category, species = pd.factorize(rows["species"].replace("", NO_NAME), sort=True)
    annotations = {
        "id": np.arange(len(rows)) + 1,
        "image_id": rows[list(listed)].merge(images, how="left")["id"].to_numpy(),
        "category_id": category + 1,
        "bbox": rows[BOX].to_numpy().tolist(),
        "area": rows["width"] * rows["height"],
        "iscrowd": rows["optional"].astype(int),
        "track_id": rows["track"],
        **{name: rows[name] for name in ("score", "probability") if name in rows},
    }
    tables = {
        "videos": videos.rename(columns={"video": "name"}),
        "images": images.drop(columns="video").rename(columns={"frame": "frame_index"}),
        "categories": pd.DataFrame({"id": np.arange(len(species)) + 1, "name": species}),
        "annotations": pd.DataFrame(annotations),
    }
    parts = (f'"{name}": {table.to_json(orient="records")}' for name, table in tables.items())
    return '{"info": {},\n' + ",\n".join(parts) + "}\n"
