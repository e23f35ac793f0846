"""Which file a decision was made on, though files share names and a file has several."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lifeclef.common.decisions import Decision
from lifeclef.common.errors import list_some

log = logging.getLogger(__name__)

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


class Originals:
    """A table's files: each one's name in the table, and its path, which may be empty."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = paths
        self._fingerprints: dict[str, str] = {}

    def fingerprint(self, file: str) -> str:
        if file not in self._fingerprints:
            self._fingerprints[file] = fingerprint(self._paths.get(file, ""))
        return self._fingerprints[file]

    def is_unchanged(self, decision: Decision) -> bool:
        """A file that cannot be read is taken to be the one that was judged."""
        now = self.fingerprint(decision.file) if decision.fingerprint else ""
        return now in ("", decision.fingerprint)

    def placed(self, decision: Decision) -> Decision | None:
        """Give a decision with its file named as it is here, or None if that file is not here.

        Recorders give their files the same names, and one file has other names from other folders.
        """
        if decision.file in self._paths and self.is_unchanged(decision):
            return decision
        if not decision.fingerprint:
            return None
        for file in self._namesakes.get(_last_part(decision.file), ()):
            if self.fingerprint(file) == decision.fingerprint:
                folder = file.removesuffix(_last_part(file))
                boxes = (b._replace(video=folder + _last_part(b.video)) for b in decision.boxes)
                return replace(decision, file=file, boxes=tuple(boxes))
        return None

    def warn_of_changes(self, decisions: Iterable[Decision]) -> None:
        if lost := {d.file for d in decisions if not (self.is_unchanged(d) or self.placed(d))}:
            log.warning(
                "Decisions are set aside where a file is no longer the one that was judged: %s.",
                list_some(sorted(lost)),
            )

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self._paths:
            files[_last_part(file)].append(file)
        return files


def _last_part(file: str) -> str:
    return file.replace("\\", "/").rpartition("/")[2]
