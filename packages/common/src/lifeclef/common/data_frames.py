"""A data frame that is given in the place of a table's file."""

import pandas as pd
import pyarrow as pa

from lifeclef.common.columns import Vocabulary, find_columns


def with_known_index(frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """Make columns of the levels of its index that are named like one that it lacks.

    >>> list(with_known_index(pd.DataFrame({"ID": [7], "x": [0]}).set_index("ID"), {"id": ()}))
    ['ID', 'x']
    """
    levels = find_columns([str(name or "") for name in frame.index.names], vocabulary)
    present = find_columns(list(map(str, frame.columns)), vocabulary) if levels else {}
    lacking = sorted({places[0] for name, places in levels.items() if name not in present})
    return frame.reset_index(lacking) if lacking else frame


def is_array(cell: object) -> bool:
    """Know an array, one with its rate, or a picture of Pillow's, without decoding that."""
    is_image = hasattr(type(cell), "getbands")
    return is_image or isinstance(cell, tuple) or bool(getattr(cell, "ndim", 0))


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Give its cells as a file would hold them, with rows from 1 and columns from 0."""

    def text_of(column: pd.Series) -> "pd.Series[str]":
        if column.dtype.kind in "fiu":  # Arrow is quick, and writes the id 7.0 as 7
            column = pa.array(column, from_pandas=True).cast(pa.large_string()).to_pandas()
        return column.astype("str").fillna("").reset_index(drop=True)

    columns = {position: text_of(column) for position, (_, column) in enumerate(frame.items())}
    return pd.DataFrame(columns).set_axis(range(1, len(frame) + 1))
