"""Opening zip files, of which workbooks are some, without unpacking more than is sane."""

import os
import zipfile
from pathlib import Path

from lifeclef.common import limits, media
from lifeclef.common.errors import LifeclefError

_WIDE_END = b"PK\x06\x06"  # the record that counts the members, if there are over 65,535
_COUNT = slice(32, 40)
_ENCRYPTED, _DEFLATE_64 = 1, 9  # `zipfile` reads neither
_TAIL_BYTES = 66_000  # the closing records, and the longest comment


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip file. Its members are counted first, as `zipfile` would list them all."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = file.read()
    if _WIDE_END in tail:
        count = int.from_bytes(tail[tail.rindex(_WIDE_END) :][_COUNT], "little")
        limits.ARCHIVE_MEMBERS.check(count, path)
    archive = zipfile.ZipFile(path)
    try:
        limits.UNPACKED_BYTES.check(unpacked_bytes(archive), path)
        for member in archive.infolist():
            if member.flag_bits & _ENCRYPTED or member.compress_type == _DEFLATE_64:
                raise LifeclefError(f"{path} has a password, or Windows' own packing. Unpack it.")
            if member.file_size > limits.SMALL_MEMBER:
                limits.PACKING.check(member.file_size / max(1, member.compress_size), path)
    except LifeclefError:
        archive.close()
        raise
    return archive


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def data_members(archive: zipfile.ZipFile) -> list[str]:
    """List the files that are data."""
    names = (member.filename for member in archive.infolist() if not member.is_dir())
    return [n for n in names if all(map(media.is_data, n.removeprefix("./").split("/")))]
