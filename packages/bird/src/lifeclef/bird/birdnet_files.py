"""Finding BirdNET 2.4: in the user's folder, or at its makers' address."""

import hashlib
import http.client
import io
import logging
import os
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_folder
from lifeclef.learn.cache_space import cache_root
from lifeclef.learn.method import Credit

log = logging.getLogger(__name__)

NAME = "birdnet"
CREDIT = Credit("BirdNET", "2.4", "CC BY-NC-SA 4.0, for non-commercial use only")
ADDRESS = "https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip"
_SHA256 = "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c"  # of the network
_MOST_BYTES = 100_000_000
# As the makers' archive names them, and as BirdNET-Analyzer does.
_NETWORKS = ("audio-model.tflite", "BirdNET*6K_V2.4_Model_FP32.tflite")
_LABELS = ("labels/en_us.txt", "BirdNET*6K_V2.4_Labels.txt")


@dataclass(frozen=True)
class BirdnetFiles:
    network: Path
    labels: Path

    def classes(self) -> list[tuple[str, str]]:
        """Give the scientific and the common name of each output."""
        lines = self.labels.read_text("utf-8-sig").splitlines()
        return [line.partition("_")[::2] for line in lines if line]


def files_in(folder: Path) -> BirdnetFiles | None:
    network, labels = (
        next((path for pattern in patterns for path in sorted(folder.glob(pattern))), None)
        for patterns in (_NETWORKS, _LABELS)
    )
    return BirdnetFiles(network, labels) if network and labels else None


def find_birdnet(place: str = NAME) -> BirdnetFiles:
    """`place` is a folder, or `birdnet` for that of `LIFECLEF_BIRDNET` or else the download."""
    if place == NAME:
        place = os.environ.get("LIFECLEF_BIRDNET") or str(_downloaded())
    files = files_in(Path(place).parent if Path(place).is_file() else Path(place))
    if files is None:
        raise LifeclefError(
            f"{place} does not hold BirdNET 2.4: it needs {_NETWORKS[0]} and {_LABELS[0]}, as in "
            f"{ADDRESS}."
        )
    return files


def _downloaded() -> Path:
    folder = cache_root() / "downloads" / "birdnet-2.4"
    if files_in(folder):
        return folder
    log.info("Downloading BirdNET 2.4 (77 MB) from %s. This is done once.", ADDRESS)
    try:
        with urllib.request.urlopen(ADDRESS, timeout=60) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read(_MOST_BYTES)))
        with staged_folder(folder, overwrite=True) as scratch:
            archive.extractall(scratch, [_NETWORKS[0], _LABELS[0]])
            if hashlib.sha256((scratch / _NETWORKS[0]).read_bytes()).hexdigest() != _SHA256:
                raise zipfile.BadZipFile("the network in it is not the published one")
    except (OSError, KeyError, zipfile.BadZipFile, http.client.HTTPException) as error:
        raise LifeclefError(
            f"BirdNET cannot be downloaded ({error}). Unpack {ADDRESS} into a folder, and set "
            "LIFECLEF_BIRDNET to that folder."
        ) from error
    return folder
