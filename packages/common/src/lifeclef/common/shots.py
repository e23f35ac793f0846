"""What a picture's EXIF adds to its record."""

from pathlib import Path

import pandas as pd

from lifeclef.common import media

EXIF_CAMERA, EXIF_TAKEN = "exif camera", "exif taken"
_POSITION = ("latitude", "longitude")


def with_exif(records: pd.DataFrame) -> pd.DataFrame:
    """Fill in pictures' missing dates and positions from EXIF, and add its camera and time."""
    is_picture = [
        media.split_suffix(path)[1] in media.PICTURES for path in records["path"].tolist()
    ]
    if not any(is_picture):
        return records
    from lifeclef.common.pictures import read_exif  # scoring starts faster without Pillow

    paths = records["path"][is_picture]
    columns = ["camera", "taken", *_POSITION]
    exif = pd.DataFrame([read_exif(Path(path)) for path in paths], paths.index, columns)
    exif = exif.reindex(records.index)
    taken = pd.to_datetime(exif["taken"])
    dates = taken.dt.strftime("%Y-%m-%d %H:%M:%S").fillna("")
    records = records.assign(date=records["date"].mask(records["date"] == "", dates))
    for name in _POSITION:
        records[name] = records[name].fillna(exif[name].astype(float))
    records[EXIF_CAMERA], records[EXIF_TAKEN] = exif["camera"].astype("str").fillna(""), taken
    return records
