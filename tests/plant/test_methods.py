import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from lifeclef import plant
from lifeclef.common.evaluation import evaluate
from lifeclef.common.records import read_records
from lifeclef.plant.augmentation import Subject, augment
from lifeclef.plant.cnn import SubjectReader
from lifeclef.plant.contour import proportions, teeth
from lifeclef.plant.segmentation import outline_of, segment, without_stalk
from lifeclef.plant.shape import LeafMeasurer
from lifeclef.plant.sift import DenseSift, gradient_histograms
from lifeclef.plant.synthetic import LEAVES


def oval_leaf():
    picture = Image.new("RGB", (400, 300), (240, 235, 220))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((125, 115, 335, 215), (200, 196, 183))  # its shadow
    pen.line((30, 150, 130, 150), (70, 110, 40), width=3)
    pen.ellipse((120, 100, 320, 200), (60, 120, 40))
    return np.asarray(picture)


def test_a_leaf_is_found_without_its_shadow_or_stalk():
    leaf = segment(oval_leaf())
    blade = without_stalk(leaf)
    assert (leaf[150, 50], blade[150, 50]) == (1, 0)
    assert blade.sum() == pytest.approx(np.pi * 100 * 50, rel=0.03)
    aspect, fill, solidity = np.exp(proportions(leaf, blade)[:3])
    assert (aspect, fill, solidity) == pytest.approx((0.5, np.pi / 4, 1), abs=0.03)


def test_teeth_are_counted():
    angles = np.linspace(0, 2 * np.pi, 2000)
    points = 200 + (150 + 6 * np.cos(30 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    mask = Image.new("L", (400, 400))
    ImageDraw.Draw(mask).polygon(list(map(tuple, points)), 1)
    crossings = np.expm1(teeth(outline_of(np.asarray(mask))).reshape(5, -1)[2, -1])
    assert crossings == pytest.approx(60, abs=1)


def test_sift_sees_a_ramps_direction_in_every_cell():
    rows, columns = np.indices((48, 48), dtype=np.float32)
    for ramp, direction in (columns, 0), (columns + rows, 1), (rows, 2), (-columns, 4):
        cells = gradient_histograms(3 * ramp).reshape(9, 9, 8, 16)[4, 4]
        assert (cells[direction] / cells.sum(axis=0)).min() > 0.98


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (64, 64)])
@pytest.mark.parametrize("noise", [0, 255])
def test_odd_pictures_give_finite_features(tmp_path, size, noise):
    pixels = np.random.default_rng(0).integers(noise + 1, size=(*size, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for extractor in (LeafMeasurer(), DenseSift(), SubjectReader()):
        assert all(np.isfinite(array).all() for array in extractor(tmp_path / "a.png").values())


def test_augmentation_varies_and_moves_some_leaves_onto_photographs():
    leaf = Subject(
        np.asarray(LEAVES["Folium ovatum"].draw(np.random.default_rng(0))), np.full(3, 245)
    )
    night = Subject(np.zeros((50, 80, 3), np.uint8), np.empty(0))
    views = [augment(leaf, 64, lambda: night, np.random.default_rng(seed)) for seed in range(100)]
    assert all(view.shape == (64, 64, 3) and view.dtype == np.float32 for view in views)
    assert 20 < sum(np.median(view) < 100 for view in views) < 55
    assert len({view.tobytes() for view in views}) == 100


@pytest.mark.parametrize(("pack", "least"), [("imageclef2011", 0.91), ("flowers", 0.99)])
def test_the_default_reaches_its_target_on_real_pictures(real_data, pack, least):
    folder = real_data / "plant" / pack
    model = plant.train(folder / "train")
    assert evaluate(model.predict(folder / "test"), folder / "test")["top1"] >= least
    assert len(model.card.backbones[0].revision) == 40


@pytest.mark.parametrize("method", ["shape", "fisher"])
def test_the_classical_methods_learn_real_leaves(real_data, method):
    folder = real_data / "plant/imageclef2013"
    run = plant.train(folder / "train", method=method).predict(folder / "test")
    assert evaluate(run, folder / "test", "imageclef2013").score > 0.8
    assert pd.Index(run["observation"].unique()).equals(
        pd.Index(read_records(folder / "test")["observation"].unique())
    )
