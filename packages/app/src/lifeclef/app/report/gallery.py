"""The examples on a page."""

import logging
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pandas as pd

from lifeclef.app.previews import Preview, Row, preview
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.queries import plain_path

log = logging.getLogger(__name__)

_SIZE = (224, 168)  # with 5 s of sound, about 25 kB in the page
_SECONDS = 5


@dataclass(frozen=True)
class Example:
    preview: Preview
    caption: str
    source: str  # the file, and the place in it


@dataclass
class Gallery:
    is_open: bool = True
    names_files: bool = True
    _lost: dict[str, str] = field(default_factory=dict)

    def examples(self, rows: pd.DataFrame, by: str) -> dict[object, list[Example]]:
        """Render sightings that have a `caption`, and group those that succeed by a column."""
        wanted = rows[rows["medium"] != ""].to_dict("records") if self.is_open else []
        groups: dict[object, list[Example]] = {}
        with ThreadPoolExecutor() as threads:  # decoders release the GIL
            for row, example in zip(wanted, threads.map(self._render, wanted), strict=True):
                if example:
                    groups.setdefault(row[by], []).append(example)
        return groups

    def _render(self, row: Row) -> Example | None:
        name = posixpath.basename(plain_path(row["name"]))
        try:
            shown = preview(row, _SIZE, _SECONDS)
        except LifeclefError as error:
            self._lost[name] = str(error)
            return None
        if not pd.isna(row.get("frame")):
            name = f"frame {row['frame']:.0f} of {name}"
        elif not pd.isna(row.get("start")):
            name = f"{row['start'] // 60:.0f}:{row['start'] % 60 // 1:02.0f} in {name}"
        return Example(shown, row["caption"], name if self.names_files else "")

    def complaints(self) -> list[str]:
        """Warn of the examples that are missing, and say so for the page."""
        if not self._lost:
            return []
        count = counted(len(self._lost), "file")
        reasons = list_some([f"{name} ({why})" for name, why in sorted(self._lost.items())], 2)
        log.warning("No example from %s: %s. --data says where the files are.", count, reasons)
        return [f"Examples are missing: {count} could not be found or read."]


def sureness(rows: pd.DataFrame) -> "pd.Series[str]":
    """Give each sighting's probability as a caption."""
    captions = rows["probability"].map("probability {:.2f}".format, na_action="ignore")
    return captions.astype("str").fillna("")
