"""When a recording began: from GUANO, an AudioMoth's comment, or the file's name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import BinaryIO

UNSET = "unset"
_FIRST_REAL_DAY = datetime(2000, 2, 1)  # unset clocks count from 1970, 1980 or 1 January 2000
_MOST_CHUNKS, _MOST_CHUNK_BYTES = 64, 65_536
_GUANO = re.compile(r"^\s*Timestamp\s*:\s*([^\0\r\n]+)", re.MULTILINE)
_AUDIOMOTH = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \(UTC(?:([+-])(\d+)(?:: ?(\d+))?)?\)"
)
_TIME = r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\.\d+|\d{3}|\d{6})?(?!\d)"
_OFFSET = r"(?:[+-](?:0\d|1[0-4]):?(?:00|30|45)|\+[01]\d)(?!\d)"
_ZONE = rf"(?:[_ (]?(Z(?![a-zA-Z])|(?:UTC)?{_OFFSET}|UTC(?![+-])))?"
# In the order in which they are trusted: other numbers in a name can look like the looser forms.
_NAMES = tuple(
    re.compile(rf"(?<!\d)((?:19|20)\d\d){date}{time}{_ZONE}")
    for date, time in (
        (r"(\d\d)(\d\d)[-_ T$]{1,2}", _TIME),
        (r"[-_.](\d\d)[-_.](\d\d)[-_ T$]{1,2}", _TIME),
        (r"(\d\d)(\d\d)", _TIME),
        (r"(\d\d)(\d\d)[_T]", r"(\d\d)(\d\d)()(?!\d)"),
    )
)
_HEXADECIMAL = re.compile(r"[56][0-9A-F]{7}")  # the first AudioMoths wrote Unix time


@dataclass(frozen=True)
class Clock:
    start: datetime | None = None  # without a zone, if the source names none
    source: str = ""  # guano, audiomoth, name, or UNSET

    def at(self, seconds: float) -> str:
        """Give the ISO time so far into the recording, or "" if it is unknown."""
        return (self.start + timedelta(seconds=seconds)).isoformat() if self.start else ""


def read_clock(path: Path) -> Clock:
    """Take the first source that has a UTC offset, or else the first.

    >>> read_clock(Path("SM4_20190611_093000.mp3")).at(90)
    '2019-06-11T09:31:30'
    >>> read_clock(Path("19700101_001500.WAV"))
    Clock(start=None, source='unset')
    """
    chunks: dict[bytes, str] = {}
    with suppress(OSError), path.open("rb") as file:  # whoever decodes it reports what is wrong
        chunks = dict(_text_chunks(file))
    starts = {}
    for source, read, text in (
        ("guano", _from_guano, chunks.get(b"guan", "")),
        ("audiomoth", _from_audiomoth, chunks.get(b"LIST", "")),
        ("name", _from_name, path.stem),
    ):
        with suppress(ValueError):
            starts[source] = read(text)
    found = [Clock(start, source) for source, start in starts.items() if start]
    real = [c for c in found if c.start and c.start.replace(tzinfo=None) >= _FIRST_REAL_DAY]
    zoned = [clock for clock in real if clock.start and clock.start.tzinfo]
    return [*zoned, *real, Clock(None, UNSET if found else "")][0]


def _text_chunks(file: BinaryIO) -> Iterator[tuple[bytes, str]]:
    """Walk a WAV file's chunks. The `guano` package refuses files that were never closed."""
    if file.read(12)[:4] != b"RIFF":
        return
    for _ in range(_MOST_CHUNKS):
        kind, size = file.read(4), int.from_bytes(file.read(4), "little")
        end = file.tell() + size + size % 2
        if kind in (b"guan", b"LIST"):
            yield kind, file.read(min(size, _MOST_CHUNK_BYTES)).decode(errors="replace")
        file.seek(end)


def _from_guano(text: str) -> datetime | None:
    match = _GUANO.search(text)
    return datetime.fromisoformat(match[1].strip()) if match else None


def _from_audiomoth(text: str) -> datetime | None:
    if not (match := _AUDIOMOTH.search(text)):
        return None
    offset = timedelta(hours=int(match[3] or 0), minutes=int(match[4] or 0))
    zone = timezone(-offset if match[2] == "-" else offset)
    return datetime.strptime(match[1], "%H:%M:%S %d/%m/%Y").replace(tzinfo=zone)


def _from_name(stem: str) -> datetime | None:
    for match in (match for name in _NAMES for match in name.finditer(stem)):
        *parts, seconds, zone = match.groups("")
        zone = "Z" if zone == "UTC" else zone.removeprefix("UTC")
        with suppress(ValueError):
            return datetime.fromisoformat(
                "{}-{}-{}T{}:{}:".format(*parts) + (seconds or "00") + zone
            )
    if _HEXADECIMAL.fullmatch(stem) and not stem.isdigit():
        return datetime.fromtimestamp(int(stem, 16), UTC)
    return None
