"""MaxN and the other counts of fish, as they stand after review."""

import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.common.errors import LifeclefError
from lifeclef.common.reviewed import CHECKED
from lifeclef.fish.counts import count


def count_fish(work: Fieldwork) -> pd.DataFrame:
    """Give `detect`'s table of counts. A track under a stated threshold counts as unknown."""
    if work.sightings.kind != "boxes":
        raise LifeclefError("MaxN is counted from the boxes that `fish detect` writes.")
    boxes, videos = work.sightings.table, work.files.set_index("name")
    boxes = boxes.assign(
        deployment=boxes["video"].map(videos["deployment"]),
        time=boxes.get("time", boxes["frame"]),
        track=boxes["id"],
    )
    if work.threshold is not None and "probability" in boxes:
        is_doubted = (boxes["probability"] < work.threshold) & ~boxes["review"].isin(CHECKED)
        boxes["species"] = boxes["species"].mask(is_doubted, "")
    frames = videos.reindex(columns=["frames"])["frames"].groupby(videos["deployment"], sort=False)
    species = list(dict.fromkeys([*work.maker.species, *work.proposed]))
    places = boxes.groupby("deployment").indices
    counts = pd.concat(
        count(boxes.iloc[places.get(name, [])], str(name), total, species)
        for name, total in frames.sum(min_count=1).items()
    )
    if "time" not in work.sightings.table:
        counts = counts.assign(max_n_time=None, first_time=None)
    # Without the list of analysed videos, the frames are not known.
    counts["mean_count"] = counts["mean_count"].where(counts["frames"].notna())
    return counts.astype({"frames": "Int64"}).reset_index(drop=True)
