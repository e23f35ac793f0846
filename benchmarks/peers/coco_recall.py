"""Recall with the species right, by pycocotools, at one overlap and size: RUN TRUTH."""

import contextlib
import io
import sys

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

if __name__ == "__main__":
    run, truth = sys.argv[1:]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(COCO(truth), COCO(run), "bbox")
        scorer.params.iouThrs, scorer.params.areaRng = np.array([0.5 - 1e-9]), [[0, 1e10]]
        scorer.evaluate()
    found = [image["gtMatches"][0] > 0 for image in scorer.evalImgs if image]
    print(np.concatenate(found).mean())
