"""Telling a file from another of the same name, even after its tags were edited."""

import hashlib
from pathlib import Path

_FINGERPRINTED = 32_768  # bytes


def fingerprint(path: str) -> str:
    """Digest a part of a file, which in JPEG and WAV no tag changes. It is "" if unreadable."""
    try:
        with Path(path).open("rb") as file:
            head, size = file.read(2 * _FINGERPRINTED), file.seek(0, 2)
            if head.startswith(b"\xff\xd8"):  # the end of the last scan
                file.seek(max(0, size - _FINGERPRINTED))
                content = file.read().rpartition(b"\xff\xda")[2]
            elif head[8:12] == b"WAVE" and (samples := head.partition(b"data")[2]):
                content = samples[: min(_FINGERPRINTED, 4 + int.from_bytes(samples[:4], "little"))]
            else:
                content = head + str(size).encode()
    except OSError:
        return ""
    return hashlib.blake2b(content, digest_size=8).hexdigest()
