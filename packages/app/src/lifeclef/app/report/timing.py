"""The section on days and hours, each beside the effort that went into it."""

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.fieldwork.times import split_by_hour
from lifeclef.app.report.charts import Bars, Timeline
from lifeclef.app.report.page import Page
from lifeclef.common.errors import counted


def add_times(page: Page, work: Fieldwork, found: pd.DataFrame, noun: str) -> dict[str, pd.Series]:
    """Add the charts, and give each species' small ones."""
    hours, undated = split_by_hour(work.files), int(work.files["local"].isna().sum())
    if hours.empty:
        page.notes.append("No file has a date, so there is nothing on days and hours.")
        return {}
    dated = found[found["local"].notna()]
    timelines = {"by_day": (Timeline.of_days(hours["hour"]), hours, dated)}
    if hours["has_time"].any():
        timelines["by_hour"] = (
            Timeline.of_hours(),
            hours[hours["has_time"]],
            dated[dated["has_time"]],
        )
        if len(timelines["by_day"][0].labels) == 1:
            del timelines["by_day"]
    charts, sparks = [], {}
    for key, (line, effort, rows) in timelines.items():
        is_timed = effort["minutes"].notna().all()
        effort = (
            effort
            if is_timed
            else effort.assign(bin=line.bins(effort["hour"])).drop_duplicates(["file", "bin"])
        )
        analysed = line.totals(effort["hour"], effort["minutes"] if is_timed else None)
        counts = line.totals(rows["local"])
        is_idle = (line.totals(effort["hour"]) == 0) & (counts == 0)
        titles = f"{noun.title()}s", "Minutes analysed" if is_timed else "Files analysed"
        charts += [
            Bars(
                f"{title} by {line.unit}",
                line.labels,
                np.where(is_idle, np.nan, own).tolist(),
                line.every,
            )
            for title, own in zip(titles, (counts, analysed), strict=True)
        ]
        if len(line.labels) > 1:
            sparks[key] = line.sparks(rows["local"], rows["species"])
    lead = "Where a chart is shaded, nothing was analysed."
    if "by_hour" in timelines:
        is_local = work.files["is_local"][work.files["has_time"]].all()
        lead += (
            " Hours are local." if is_local else " Hours are as the clocks read, which may be UTC."
        )
    if undated:
        lead += f" Left out: {counted(undated, 'file')} without a date."
    page.add("bars", "Days and hours", lead, charts=charts)
    return sparks
