"""The named rules for scoring detections. All give their kind's figures, and pick the main one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Detected = Literal["events", "boxes", "masks"]


@dataclass(frozen=True)
class DetectionProtocol:
    """An edition of a task in which things must be found before they are named."""

    summary: str
    main: Mapping[Detected, str]  # for each kind of run that it scores, the figure that ranks runs
    layout: str = ""  # of its run file


PLAIN_DETECTION = DetectionProtocol("F1", {"events": "f1", "boxes": "f1", "masks": "f1"})
_KAGGLE_RUN = "row_id,species,species..."

DETECTION_PROTOCOLS: Mapping[str, DetectionProtocol] = {
    "birdclef-soundscapes": DetectionProtocol(
        "cMAP and rMAP over 5 s windows",
        {"events": "cmap"},
        "MediaId;hh:mm:ss-hh:mm:ss;ClassId;probability",
    ),
    "kaggle-auc": DetectionProtocol(
        "Macro ROC AUC over 5 s windows", {"events": "auc"}, _KAGGLE_RUN
    ),
    "kaggle-cmap": DetectionProtocol(
        "Padded cmAP over 5 s windows", {"events": "padded_cmap"}, _KAGGLE_RUN
    ),
    "fishclef2014": DetectionProtocol(
        "Recall of boxes at an overlap of 0.7, or F of masks' pixels",
        {"boxes": "recall_70", "masks": "f1"},
    ),
    "fishclef2015": DetectionProtocol(
        "Counting score times precision, averaged over species",
        {"boxes": "normalised_counting_score"},
        "FishCLEF XML",
    ),
}
