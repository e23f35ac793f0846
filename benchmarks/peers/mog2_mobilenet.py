"""The usual fish pipeline: MOG2's blobs, each named or rejected by MobileNetV3 and a linear head.

python mog2_mobilenet.py train VIDEOS HEAD.npz
python mog2_mobilenet.py detect VIDEOS HEAD.npz OUT.csv
"""

import csv
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

SIDE, LEAST_AREA, THRESHOLD = 96, 200, 100  # the threshold is tuned; OpenCV's own is 16
BATCH, LEAST_SCORE = 32, 0.2
NO_FISH = "no fish"
MEAN, DEVIATION = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])

cv2.setNumThreads(1)
torch.set_num_threads(1)
network = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True, num_classes=0)
network = network.eval().to(memory_format=torch.channels_last)


def blobs(video):
    """Yield each frame's number, pixels and moving boxes."""
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    subtractor = cv2.createBackgroundSubtractorMOG2(varThreshold=THRESHOLD, detectShadows=False)
    small, large = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (n, n)) for n in (3, 9))
    number = 0
    while (frame := capture.read()[1]) is not None:
        mask = cv2.morphologyEx(subtractor.apply(frame), cv2.MORPH_OPEN, small)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, large)
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        yield number, frame, stats[stats[:, 4] >= LEAST_AREA * mask.size / (320 * 240), :4]
        number += 1


def cut(frame, box):
    x, y, width, height = box
    return cv2.resize(frame[y : y + height, x : x + width], (SIDE, SIDE))


def embedded(crops):
    """Yield each (key, crop)'s key and vector. Batches across frames keep the network fast."""
    while batch := list(islice(crops, BATCH)):
        keys, pixels = zip(*batch, strict=True)
        inputs = torch.from_numpy((np.array(pixels)[..., ::-1] - MEAN) / DEVIATION)
        with torch.inference_mode():
            vectors = network(inputs.permute(0, 3, 1, 2)).numpy()
        yield from zip(keys, vectors, strict=True)


def train(videos, head):
    from sklearn.linear_model import LogisticRegression

    from lifeclef.common.boxes.overlap import box_ious
    from lifeclef.common.boxes.reading import read_boxes

    def labelled():
        for video, truth in read_boxes(videos).groupby("path"):
            for number, frame, boxes in islice(blobs(video), 0, 300, 3):
                if len(boxes) and len(own := truth[truth["frame"] == number]):
                    overlaps = box_ious(boxes, own[["x", "y", "width", "height"]])
                    species = own["species"].to_numpy()[overlaps.argmax(axis=1)]
                    names = np.where(overlaps.max(axis=1) > 0.5, species, NO_FISH)
                    yield from zip(names, (cut(frame, box) for box in boxes), strict=True)

    names, vectors = zip(*embedded(labelled()), strict=True)
    fit = LogisticRegression(C=0.05, max_iter=300).fit(vectors, names)
    np.savez(head, weights=fit.coef_.T, bias=fit.intercept_, names=fit.classes_.astype(str))


def detect(videos, head, out):
    head, videos = dict(np.load(head)), Path(videos)
    is_fish = head["names"] != NO_FISH
    with Path(out).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "frame", "x", "y", "width", "height", "score", "species"])
        crops = (
            ((video.name, number, *box), cut(frame, box))
            for video in sorted(videos.glob("*.flv"))
            for number, frame, boxes in blobs(video)
            for box in boxes
        )
        for place, vector in embedded(crops):
            odds = np.exp(vector @ head["weights"] + head["bias"])
            if (score := odds[is_fish].sum() / odds.sum()) > LEAST_SCORE:
                table.writerow([*place, score, head["names"][is_fish][odds[is_fish].argmax()]])


if __name__ == "__main__":
    {"train": train, "detect": detect}[sys.argv[1]](*sys.argv[2:])
