"""A scan's arrays as tables, in the pixels and frame numbers of the user's own files."""

import numpy as np
import pandas as pd

from lifeclef.fish.frames import Deployment
from lifeclef.fish.scanning import Scan


def box_table(deployment: Deployment, scan: Scan) -> pd.DataFrame:
    """Give a row for each box, in order of time. Tracks are numbered from 1."""
    steps, boxes, lengths = scan["steps"], scan["boxes"], scan["lengths"]
    chapters = scan["chapters"][steps]
    sizes = scan["sizes"][chapters]
    starts, ends = (np.rint(side * sizes) for side in (boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]))
    starts = np.minimum(starts, sizes - 1)
    x, y, width, height = np.hstack([starts, (ends - starts).clip(1)]).astype(int).T
    table = pd.DataFrame(
        {
            "video": pd.array([video.name for video in deployment.chapters], "str")[chapters],
            "frame": scan["numbers"][steps],
            "track": np.repeat(np.arange(1, len(lengths) + 1), lengths),
            "x": x,
            "y": y,
            "width": width,
            "height": height,
            "score": boxes[:, 4].round(4),
            "time": scan["times"][steps].round(3),
            "deployment": deployment.name,
        }
    )
    return table.iloc[np.argsort(steps, kind="stable")].reset_index(drop=True)


def file_table(deployment: Deployment, scan: Scan) -> pd.DataFrame:
    """Give each video's size, and which of its frames were analysed."""
    rows = []
    for chapter in np.unique(scan["chapters"]):
        own, (width, height) = scan["chapters"] == chapter, scan["sizes"][chapter]
        numbers, times = scan["numbers"][own], scan["times"][own]
        first, last, seconds = numbers[0], numbers[-1], times[-1] - times[0]
        fps = round((last - first) / seconds, 3) if seconds else np.nan
        step = round((last - first) / (len(numbers) - 1)) if len(numbers) > 1 else 1
        video = deployment.chapters[chapter]
        rows.append(
            {"video": video.name, "width": width, "height": height, "frames": len(numbers)}
            | {"fps": fps, "step": step, "first": first, "last": last, "start": round(times[0], 3)}
            | {"deployment": deployment.name, "path": str(video.path)}
        )
    return pd.DataFrame(rows)
