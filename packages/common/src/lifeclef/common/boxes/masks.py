"""Masks of moving objects, scored pixel by pixel against CDnet's kind of truth."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media, tallies
from lifeclef.common.arrays import Array, Floats, Ints, divide
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.figures import without_intervals
from lifeclef.common.limits import FRAME_PIXELS
from lifeclef.common.pictures import open_picture, upright
from lifeclef.common.results import Evaluation, Scores
from lifeclef.common.tables import Source

log = logging.getLogger(__name__)

_LEVELS = 256
_BACKGROUND, _FOREGROUND, _IGNORED = (0, 50), 255, (85, 170)  # 50 is shadow


def evaluate_masks(
    run: Source, truth: Source, by: str | None, threshold: float | None
) -> Evaluation:
    """Score a folder of masks. `threshold` is a share of the brightest grey."""
    if isinstance(run, pd.DataFrame) or isinstance(truth, pd.DataFrame) or by:
        raise LifeclefError("Masks are scored as a whole, against a folder of true masks.")
    by_frame, missing = _count_levels(Path(run), Path(truth))
    levels = np.stack(list(by_frame.values()))
    top = _LEVELS - 1 if levels[..., 2:].any() else 1  # some programs write 0 and 1
    counts = _counts_from(levels, int(np.ceil(top * (0.5 if threshold is None else threshold))))
    curve, totals = _roc_curve(levels.sum(axis=0)), counts.sum(axis=0)
    values = {name: formula(totals).item() for name, formula in tallies.RATES.items()}
    figures = without_intervals(values | {"auc": _area_under(curve)})
    return Evaluation(
        **vars(Scores(len(levels), 1, missing, "f1", figures)),
        per_query=tallies.rates_table("frame", list(map(str, by_frame)), counts),
        auc_per_species={},
        never_named={},
        by={},
        kind="masks",
        facts=dict(zip(tallies.COUNTS, totals.astype(int).tolist(), strict=True)),
        tables={"roc": curve},
    )


def _numbered_pictures(folder: Path) -> dict[int, Path]:
    """Give the pictures of a folder by the last number in their names."""
    pictures: dict[int, Path] = {}
    for name in media.list_files(folder) if folder.is_dir() else ():
        stem, suffix = media.split_suffix(name)
        if "/" not in name and suffix in media.PICTURES and (digits := re.findall(r"\d+", stem)):
            if other := pictures.get(int(digits[-1])):
                raise LifeclefError(f"{folder}: {other.name} and {name} have one frame number.")
            pictures[int(digits[-1])] = folder / name
    if not pictures:
        raise LifeclefError(f"{folder} is not a folder of pictures whose names have frame numbers.")
    return pictures


def _count_levels(masks: Path, truth: Path) -> tuple[dict[int, Ints], int]:
    """Count, for each true mask, the pixels of background and foreground at each grey level.

    Gives (2, 256) counts by frame number, and how many masks are missing. Those count as empty.
    """
    if (truth / "groundtruth").is_dir():
        truth = truth / "groundtruth"
    true = _numbered_pictures(truth)
    ours = _renumbered(_numbered_pictures(masks), truth.parent / "input", true)
    if not true.keys() & ours.keys():
        raise LifeclefError(
            f"The masks share no frame with the truth: they run from {min(ours)} to {max(ours)}, "
            f"and the truth from {min(true)} to {max(true)}."
        )
    if absent := [path.name for number, path in true.items() if number not in ours]:
        log.warning(
            "There is no mask for %s (%s): all that moves there counts as missed.",
            *(counted(len(absent), "frame"), list_some(absent, 3)),
        )
    counts = {number: _count(ours.get(number), path) for number, path in sorted(true.items())}
    return counts, len(absent)


def _renumbered(masks: dict[int, Path], frames: Path, true: Collection[int]) -> dict[int, Path]:
    """Our masks count frames from 0, and CDnet's truth goes by the numbers of its input files."""
    numbers = sorted(_numbered_pictures(frames)) if frames.is_dir() else []
    if not numbers and 0 in masks and 0 not in true and max(true) == max(masks) + 1:
        log.info("The truth ends one frame after the masks, so it is taken to count from 1.")
        numbers = list(range(1, max(true) + 1))
    if max(masks) < len(numbers) and all(path.stem.isdigit() for path in masks.values()):
        return {numbers[place]: path for place, path in masks.items()}
    return masks


def _count(mask: Path | None, truth: Path) -> Ints:
    true = _read_grey(truth)
    levels = np.zeros_like(true) if mask is None else _read_grey(mask)
    if levels.shape != true.shape:
        sizes = (f"{side.shape[1]}x{side.shape[0]}" for side in (levels, true))
        raise LifeclefError("{} is {}, but its truth is {}.".format(mask, *sizes))
    pairs = np.bincount((true.astype(np.uint16) * _LEVELS + levels).ravel(), minlength=_LEVELS**2)
    pairs = pairs.reshape(_LEVELS, _LEVELS)
    strange = set(np.flatnonzero(pairs.any(axis=1))) - {*_BACKGROUND, _FOREGROUND, *_IGNORED}
    if strange:
        raise LifeclefError(
            f"{truth} has the grey level {min(strange)}. In a true mask 255 moves, 0 and 50 do "
            "not, and 85 and 170 are not scored."
        )
    return np.stack([pairs[list(_BACKGROUND)].sum(axis=0), pairs[_FOREGROUND]])


def _read_grey(path: Path) -> Array:
    try:
        with open_picture(path, FRAME_PIXELS) as opened:
            picture = upright(opened)
    except LifeclefError as error:
        raise LifeclefError(f"{path} cannot be read: {error}.") from error
    if picture.mode.startswith("I"):  # 16 bits, which Pillow would clip
        levels = np.asarray(picture)
        return np.asarray(levels >> max(0, int(levels.max()).bit_length() - 8), dtype=np.uint8)
    return np.asarray(picture.convert("L"))


def _counts_from(levels: Ints, lowest: int) -> Floats:
    """Give a tally's counts, if pixels from the level `lowest` up are taken to move."""
    marked, right = levels[..., lowest:].sum(axis=(-2, -1)), levels[..., 1, lowest:].sum(axis=-1)
    return np.stack([marked, right, levels[..., 1, :].sum(axis=-1), right], axis=-1).astype(float)


def _roc_curve(levels: Ints) -> pd.DataFrame:
    """Give the rates at each grey level that occurs, from the highest down."""
    used = np.flatnonzero(levels.any(axis=0))[::-1]
    wrong, right = levels[:, used].cumsum(axis=1)
    rates = {
        "false_positive_rate": divide(wrong, wrong[-1:], np.nan),
        "recall": divide(right, right[-1:], np.nan),
        "precision": divide(right, right + wrong),
    }
    return pd.DataFrame({"level": used, **rates})


def _area_under(curve: pd.DataFrame) -> float:
    """Give the ROC AUC."""
    x, y = (np.append(0, curve[name]) for name in ("false_positive_rate", "recall"))
    return float(np.trapezoid(y, x))
