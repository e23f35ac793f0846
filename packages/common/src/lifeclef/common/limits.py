"""How large a user's file may be. Each limit lies well above what real files reach.

They are checked on what a file claims, before it is decoded. docs/data.md lists them.
"""

from dataclasses import dataclass

from lifeclef.common.errors import LifeclefError


class LimitError(LifeclefError):
    """A file is past a limit."""


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    way_out: str

    def check(self, found: float, source: object = None) -> None:
        """Refuse more than the most."""
        if found > self.most:
            raise self.passed(source)

    def passed(self, source: object = None) -> LimitError:
        """Word a refusal or, without a `source`, the reason why a file is skipped.

        >>> print(COLUMNS.passed("wide.csv"))
        wide.csv has more than 20,000 columns; give it a row for each record.
        """
        finding = f"has more than {self.most:,} {self.unit}; {self.way_out}"
        return LimitError(f"it {finding}" if source is None else f"{source} {finding}.")


_DAMAGED = "its header must be damaged"
_SPLIT = "split it"

# The largest cameras give 400 million, and a herbarium sheet at 1,200 dpi about 300 million.
PICTURE_PIXELS = Limit(500_000_000, "pixels", "scale it down")
FRAME_PIXELS = Limit(100_000_000, "pixels in a frame", "scale it down")  # 12K has 80 million
# Rasters are read by windows, so only the piece that GDAL must unpack at once counts.
RASTER_BLOCK_CELLS = Limit(500_000_000, "cells in one block", "save it as a tiled GeoTIFF")
RASTER_BANDS = Limit(10_000, "bands", "keep those that you need")

LOWEST_SAMPLE_RATE = 1_000  # hertz: no bird is left below it, and resampling inflates the file
SAMPLE_RATE = Limit(2_000_000, "samples a second", _DAMAGED)  # bats are recorded at 500,000
CHANNELS = Limit(256, "channels", _DAMAGED)

METADATA_BYTES = Limit(10_000_000, "bytes", "keep only the metadata")  # real sidecars have 1,000
XML_BYTES = Limit(200_000_000, "bytes", _SPLIT)
JSON_BYTES = Limit(2_000_000_000, "bytes", _SPLIT)  # all of COCO's training set has 470 million
DEPTH = Limit(100, "levels of nesting", "real files have fewer than ten")

# GBIF adds a file for each data set that a download draws on, and has about 120,000.
ARCHIVE_MEMBERS = Limit(250_000, "members", "unpack it, and give the table")
UNPACKED_BYTES = Limit(500_000_000_000, "bytes when unpacked", "download less at a time")
# Tables pack to between a third and a fiftieth. Only members above `SMALL_MEMBER` bytes count.
PACKING = Limit(250, "times its size when unpacked", "no real table packs so well")
SMALL_MEMBER = 50_000_000
WORKBOOK_BYTES = Limit(2_000_000_000, "bytes when unpacked", "save it as CSV")

COLUMNS = Limit(20_000, "columns", "give it a row for each record")  # Excel has 16,384
CELL_CHARACTERS = Limit(1_000_000, "characters in a cell or a header", "close any quotation mark")
# Sheets, and text whose rows differ in length, are filled up to a rectangle.
FILLED_CELLS = Limit(100_000_000, "cells", "delete whatever lies far to the right of the table")

MOST_SECONDS = 10_000_000  # into a recording, at which an event may end: four months
LISTED_FRAMES = Limit(10_000_000, "annotated frames", "that would be four days of video")


def check_sound(rate: int, channels: int) -> None:
    """Refuse a recording's header, if it is absurd."""
    SAMPLE_RATE.check(rate)
    CHANNELS.check(channels)
    if rate < LOWEST_SAMPLE_RATE:
        raise LimitError(f"it has fewer than {LOWEST_SAMPLE_RATE:,} samples a second; {_DAMAGED}")
