"""The JSON that stands for a table: Xeno-canto's recordings, and Pl@ntNet's names by id."""

import posixpath
import re
from pathlib import Path
from typing import Any

import pandas as pd

from lifeclef.common import limits, media
from lifeclef.common.documents import read_json
from lifeclef.common.errors import LifeclefError

_CATALOGUE_NUMBER = re.compile(r"(?i)XC(\d+)|(\d+)\.\w+$")
_UNIDENTIFIED = ["Mystery mystery", "Sonus naturalis"]  # the second is a soundscape


def read_json_table(path: Path) -> pd.DataFrame:
    """Read a page of Xeno-canto's API or one recording of it, names by id, or a list of rows."""
    document = read_json(path)
    if isinstance(document, dict):
        if {"gen", "sp"} <= document.keys():
            document = [document]
        elif all(isinstance(name, str) for name in document.values()):
            return pd.DataFrame({"class_id": list(document), "species": list(document.values())})
        else:
            document = document.get("recordings")
    if not (isinstance(document, list) and all(isinstance(row, dict) for row in document)):
        raise LifeclefError(
            f"{path} is no table: it is not Xeno-canto's, a list of rows, or names by id."
        )
    limits.COLUMNS.check(len(set().union(*document)), path)
    rows = pd.DataFrame([_flat(row) for row in document], dtype="str").fillna("")
    is_xeno_canto = {"id", "gen", "sp"} <= set(rows)
    return _with_recordings(rows, path.parent) if is_xeno_canto else rows


def _flat(row: dict[str, Any]) -> dict[str, str]:
    return {
        name: ";".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in row.items()
        if value is not None and not isinstance(value, dict)
    }


def _with_recordings(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Each downloader names the files its own way, but all keep the catalogue number."""
    on_disk = {
        match[1] or match[2]: name
        for name in media.list_files(folder)
        if media.split_suffix(name)[1] in media.SOUNDS
        and (match := _CATALOGUE_NUMBER.match(posixpath.basename(name)))
    }
    stated = rows.get("file-name", "XC" + rows["id"] + ".mp3")
    species = (rows["gen"] + " " + rows["sp"]).str.strip()
    return rows.drop(columns=["gen", "sp"]).assign(
        path=rows["id"].map(on_disk).fillna(stated), species=species.replace(_UNIDENTIFIED, "")
    )
