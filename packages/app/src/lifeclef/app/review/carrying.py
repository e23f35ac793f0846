"""The rows that one export hands on to the next."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import locator
from lifeclef.common.paths import real_path
from lifeclef.common.tables import read_table


def carry_over(rows: pd.DataFrame, earlier: Path, ours: Iterable[str]) -> pd.DataFrame:
    """Add an earlier table's rows for other files than `ours`. The first column has the paths."""
    key = str(rows.columns[0])
    try:
        old = read_table(earlier, {key: ()}, [(key,)]).rows
    except LifeclefError:  # there is none, or it is not an export
        return rows
    old[key] = list(map(locator(earlier.absolute().parent), old[key].tolist()))
    names = {Path(path).name for path in old[key].unique()}
    taken = {
        real_path(path) for path in ours if path.replace("\\", "/").rpartition("/")[2] in names
    }
    old = old[old[key].isin([path for path in old[key].unique() if real_path(path) not in taken])]
    return pd.concat([rows, old], ignore_index=True) if len(old) else rows
