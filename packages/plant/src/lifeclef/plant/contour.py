"""Measurements of a leaf's form, which do not change when it is moved, turned or scaled."""

from itertools import pairwise

import cv2
import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.plant.segmentation import outline_of

QUANTILES = np.linspace(0.02, 0.98, 9)


def proportions(leaf: Array, blade: Array) -> Floats:
    """Give the blade's ratios, the stalk's size, and the widths along the main axis."""
    contour = outline_of(blade)
    area, hull = max(cv2.contourArea(contour), 1), cv2.convexHull(contour)
    perimeter = cv2.arcLength(contour, closed=True)
    short, long = np.sort(cv2.minAreaRect(contour)[1]) + 1
    depths = cv2.distanceTransform(np.pad(blade, 1), cv2.DIST_L2, 3)
    depths = depths[depths > 0]
    points = np.argwhere(blade).astype(np.float32)
    points -= points.mean(axis=0)
    spreads, axes = np.linalg.eigh(points.T @ points / len(points) + np.eye(2))
    ratios = [
        short / long,
        area / (short * long),
        area / max(cv2.contourArea(hull), 1),
        np.sqrt(area) / perimeter,
        cv2.arcLength(hull, closed=True) / perimeter,
        np.sqrt(spreads[0] / spreads[1]),
        depths.max() / np.sqrt(area),
        depths.mean() / depths.max(),
        blade.sum() / leaf.sum(),
        (max(cv2.minAreaRect(outline_of(leaf))[1]) + 1) / long,
    ]
    widths = np.histogram(points @ axes[:, 1], 12)[0] * 12 / len(points)
    base, tip = widths[:6], widths[:5:-1]  # which is which is unknown
    return np.concatenate([np.log(ratios), base + tip, np.abs(base - tip)])


def lobes(contour: Array) -> Floats:
    """Give the outline's turning and straightness at seven scales, and its radius's spectrum."""
    points, parts = _evenly_spaced(contour, 256), []
    for step in (2, 4, 8, 16, 32, 48, 80):
        ahead, behind = np.roll(points, -step) - points, points - np.roll(points, step)
        straightness = np.abs(ahead + behind) / (np.abs(ahead) + np.abs(behind) + 1e-6)
        parts.append(np.quantile(np.angle(ahead * behind.conj()), QUANTILES))
        parts.append(np.quantile(straightness, QUANTILES[:5]))
    radii = np.abs(points - points.mean())
    radii /= radii.mean()
    spectrum = np.sqrt(np.abs(np.fft.rfft(radii))[1:17])
    return np.concatenate([*parts, np.quantile(radii, QUANTILES), spectrum])


def teeth(contour: Array) -> Floats:
    """Give how far and how often the margin strays from ever smoother copies of itself."""
    points, parts = _evenly_spaced(contour, 1024), []
    spectrum, frequencies = np.fft.fft(points), np.fft.fftfreq(len(points))
    blurs = (np.exp(-2 * (np.pi * width * frequencies) ** 2) for width in (1, 2, 4, 8, 16, 32))
    thousandth = np.abs(points - points.mean()).mean() / 1000
    for fine, coarse in pairwise(np.fft.ifft(spectrum * blur) for blur in blurs):
        tangents = np.roll(coarse, -1) - np.roll(coarse, 1)
        offsets = ((fine - coarse) * tangents.conj()).imag / (np.abs(tangents) + 1e-6) / thousandth
        crossings = np.count_nonzero(np.diff(offsets > np.median(offsets)))
        parts.append(np.arcsinh(np.quantile(offsets, QUANTILES)))
        parts.append(np.log1p([*np.quantile(np.abs(offsets), [0.25, 0.5, 0.75]), crossings]))
    return np.concatenate(parts)


def _evenly_spaced(contour: Array, count: int) -> Array:
    """Give points around a closed outline, as complex numbers."""
    points = contour[:, 0, 0] + 1j * contour[:, 0, 1]
    points = np.append(points, points[0])
    walked = np.append(0, np.cumsum(np.abs(np.diff(points))))
    return np.interp(np.linspace(0, walked[-1], count, endpoint=False), walked, points)
