"""Training patches: pieces of annotated frames, changed as other cameras and waters would."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.boxes.overlap import box_ious
from lifeclef.fish.finders import network_input
from lifeclef.fish.harvest import Picture

_SIDE = 80
_ON_A_FISH = 0.8  # the share of patches that are drawn around one
_PASTED = 0.6  # the share that also get another patch's fish
_SCALES = (-0.25, 0.3)  # as logarithms
_LEAST_SHOWN = 0.4  # of a fish at the patch's edge, for it to be demanded


class Patches:
    def __init__(self, clips: Sequence[Sequence[Picture]], batch: int) -> None:
        self.batch = batch
        self.pictures = [picture for clip in clips for picture in clip]
        # A long clip shows more, but not in proportion: its frames repeat each other.
        shares = np.concatenate([np.full(len(clip), len(clip) ** -0.5) for clip in clips])
        self.bounds = np.cumsum(shares) / shares.sum()

    def __call__(self, random: np.random.Generator) -> tuple[Array, Array]:
        """Give (batch, side, side, 8) bytes, and the boxes that `detection_loss` takes."""
        patches = [self._crowded(random) for _ in range(self.batch)]
        most = max(1, *(len(patch.boxes) for patch in patches))
        boxes = np.zeros((self.batch, most, 5), np.float32)
        for row, patch in zip(boxes, patches, strict=True):
            row[: len(patch.boxes)] = patch.boxes
        return np.array([_recoloured(patch, random) for patch in patches]), boxes

    def _crowded(self, random: np.random.Generator) -> Picture:
        patch = self._draw(random)
        return _pasted(patch, self._draw(random)) if random.random() < _PASTED else patch

    def _draw(self, random: np.random.Generator) -> Picture:
        picture = self.pictures[self.bounds[:-1].searchsorted(random.random())]
        size, fish = np.array(picture.pixels.shape[1::-1]), picture.boxes
        scale = np.exp(random.uniform(*_SCALES) + random.normal(0, 0.06, 2))
        reach, centre = _SIDE / 2 / scale, random.random(2) * size
        if len(fish) and random.random() < _ON_A_FISH:
            box = fish[random.integers(len(fish))]
            centre = (box[:2] + box[2:4]) / 2 + random.uniform(-0.8, 0.8, 2) * reach
        centre = np.minimum(np.maximum(centre, reach), size - reach)
        scale *= np.where(random.random(2) < (0.5, 0.1), -1, 1)  # mirrored, and seldom upside down
        shift = _SIDE / 2 - centre * scale
        warp = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
        pixels, median, spread = (
            cv2.warpAffine(layers, warp, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
            for layers in (picture.pixels, picture.median, picture.spread)
        )
        whole = np.sort(fish[:, :4].reshape(-1, 2, 2) * scale + shift, axis=1).reshape(-1, 4)
        shown = whole.clip(0, _SIDE)
        shares = _sides(shown).prod(axis=1) / _sides(whole).prod(axis=1)
        boxes = np.column_stack([shown, fish[:, 4] * (shares > _LEAST_SHOWN)])
        return Picture(pixels, median, spread, boxes[shares > 0])


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:4] - boxes[:, :2]


def _pasted(patch: Picture, donor: Picture) -> Picture:
    """Lift the donor's fish off their background, so that each is seen against many."""
    theirs, ours = (np.hstack([p.boxes[:, :2], _sides(p.boxes)]) for p in (donor, patch))
    is_free = box_ious(theirs, ours).max(axis=1, initial=0) < 0.15
    added = donor.boxes[is_free & (donor.boxes[:, 4] > 0) & (theirs[:, 2:].min(axis=1) > 3)]
    for left, top, right, bottom, _ in np.rint(added).astype(int).tolist():
        place = np.s_[top:bottom, left:right]
        fish = donor.pixels[place]
        change = cv2.absdiff(fish, donor.median[place]).max(axis=2)
        clear = max(np.sort(change, axis=None)[change.size * 4 // 5], 12)
        cover = (cv2.blur(change, (3, 3)) * np.float32(2.5 / clear) - 0.6).clip(0, 1)
        patch.pixels[place] = cv2.blendLinear(fish, patch.pixels[place], cover, 1 - cover)
    return replace(patch, boxes=np.vstack([patch.boxes, added]))


def _recoloured(patch: Picture, random: np.random.Generator) -> Array:
    """Change contrast, saturation and tint, and let the light differ from the background's."""
    contrast, saturation, flicker = np.exp(random.normal(0, (0.2, 0.3, 0.04)))
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    colours = contrast * np.exp(random.normal(0, 0.1, (3, 1))) * mixing
    veil = (1 - contrast) * random.uniform(0, 160) + random.normal(0, 8, 3)
    return network_input(
        cv2.transform(patch.pixels, np.column_stack([colours, veil])),
        cv2.transform(patch.median, np.column_stack([flicker * colours, veil])),
        cv2.convertScaleAbs(patch.spread, alpha=contrast),
    )
