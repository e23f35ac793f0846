"""The counts that baited and fixed camera surveys publish."""

from collections.abc import Sequence

import pandas as pd

from lifeclef.common.values import as_numbers

UNKNOWN = "unknown"
MOMENT = ["species", "video", "frame"]
COLUMNS = (
    "deployment",
    "species",
    "max_n",
    "max_n_time",
    "max_n_video",
    "max_n_frame",
    "max_n_probability",
    "max_n_accepted",
    "mean_count",
    "tracks",
    "first_time",
    "frames",
)


def count(
    boxes: pd.DataFrame, deployment: str, frames: int, species: Sequence[str]
) -> pd.DataFrame:
    """Count one deployment's detections, over the `frames` that were analysed.

    MaxN is the most fish of a species in one frame, at its first moment, and MeanCount their mean
    number in a frame. Each of `species` gets a row, since a zero is a finding too. Tracks that are
    likelier none of the species than their best one count as `unknown`.

    >>> boxes = pd.DataFrame({"video": "a", "frame": [3, 4, 4], "track": [1, 1, 2], "species": "A"})
    >>> counts = count(boxes.assign(time=boxes["frame"] / 10), "a", 6, ["A", "B"])
    >>> counts[["species", "max_n", "max_n_time", "mean_count", "tracks"]]
       species  max_n  max_n_time  mean_count  tracks
    0        A      2         0.4         0.5       2
    1        B      0         NaN         0.0       0
    2  unknown      0         NaN         0.0       0
    """
    boxes = boxes.assign(species=counted_as(boxes)).sort_values(
        "time", kind="stable", ignore_index=True
    )
    boxes = boxes.reindex(columns=boxes.columns.union(["probability", "accepted"]))
    least = boxes.groupby(MOMENT)["probability"].transform("min")
    most, each = peaks(boxes.assign(least=least)), boxes.groupby("species")
    counts = pd.DataFrame(
        {
            "max_n": most["fish"],
            "max_n_time": most["time"],
            "max_n_video": most["video"],
            "max_n_frame": most["frame"].astype("Int64"),
            "max_n_probability": most["least"],
            "max_n_accepted": peaks(boxes[boxes["accepted"].eq(True)])["fish"],
            "mean_count": each.size() / frames,
            "tracks": each["track"].nunique(),
            "first_time": each["time"].min(),
        }
    ).reindex(list(dict.fromkeys([*species, *most.index, UNKNOWN])))
    counts = counts.fillna(
        {"max_n": 0, "max_n_accepted": 0, "mean_count": 0, "tracks": 0, "max_n_video": ""}
    )
    counts = (
        counts.astype({"max_n": int, "max_n_accepted": int, "tracks": int})
        .rename_axis("species")
        .reset_index()
    )
    return counts.assign(deployment=deployment, frames=frames)[list(COLUMNS)]


def peaks(boxes: pd.DataFrame) -> pd.DataFrame:
    """Give, by species, a box of the first frame with the most, and their number as `fish`."""
    fish = boxes.groupby(MOMENT)["frame"].transform("size")
    crowded = boxes.assign(fish=fish).sort_values("fish", ascending=False, kind="stable")
    return crowded.drop_duplicates("species").set_index("species")


def counted_as(boxes: pd.DataFrame) -> "pd.Series[str]":
    """Give the name under which each box is counted."""
    is_unknown = boxes["species"] == ""
    if "unknown" in boxes:
        is_unknown |= boxes["probability"] < as_numbers(boxes["unknown"])  # it may be text
    return boxes["species"].mask(is_unknown, UNKNOWN)
