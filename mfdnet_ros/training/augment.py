"""Making a clean crop look as real cameras and real scenes do."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.messages.pictures import read_picture

# scikit-image's public-domain and CC0 photographs without people.
_SCENERY = ("brick.png", "chelsea.png", "coffee.png", "grass.png", "gravel.png", "rocket.jpg")
_LEVELS = np.linspace(0, 1, 256)[:, None, None]


def clutter(size: int, rng: np.random.Generator) -> Array:
    """A picture with no human face: part of a photograph, with a few shapes on it."""
    photograph = _scenery()[rng.integers(len(_SCENERY))]
    centre = np.array(photograph.shape[1::-1]) * rng.uniform(0.2, 0.8, 2)
    view = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 40), rng.uniform(0.3, 1.5))
    view[:, 2] += size / 2 - centre
    picture = cv2.warpAffine(photograph, view, (size, size), borderMode=cv2.BORDER_REFLECT)
    for _ in range(rng.integers(5)):
        _blob(picture, rng.uniform(0, 255) * rng.uniform(0.6, 1.1, 3), 0.6, rng)
    return _recolour(picture, 0.25, rng)


def degrade(crop: Array, rng: np.random.Generator, severity: float = 1.0) -> Array:
    """Apply a random share of occlusion, light, blur and noise.

    `severity` scales the chance of each.
    """
    size = len(crop)
    chance = iter(rng.random(12) / severity)
    if next(chance) < 0.22:
        crop = _occlude(crop, rng)
    if next(chance) < 0.4:
        gains = np.exp(rng.normal(0, 0.25, (3, 3, 1))).repeat(3, 2).astype(np.float32)
        crop = cv2.multiply(crop, cv2.resize(gains / gains.mean(), (size, size)), dtype=cv2.CV_8U)
    crop = _recolour(crop, 0.07, rng)
    if next(chance) < 0.25:
        grey = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colour = max(rng.uniform(-0.8, 1.3), 0)
        crop = cv2.addWeighted(crop, colour, grey, 1 - colour, 0)
    if next(chance) < 0.06:
        crop = cv2.filter2D(crop, -1, _streak(size, rng))
    small = round(size * rng.uniform(0.35, 1) ** 2) if next(chance) < 0.3 else size
    if small < size:
        crop = cv2.resize(cv2.blur(crop, (size // small,) * 2), (small, small))
    if next(chance) < 0.06:
        crop = cv2.convertScaleAbs(crop, alpha=rng.uniform(0.04, 0.3))
    if next(chance) < 0.4:
        start = rng.integers(len(_noise()) - crop.size)
        noise = _noise()[start : start + crop.size].reshape(crop.shape)
        crop = cv2.addWeighted(crop, 1, noise, rng.exponential(3.5), 0, dtype=cv2.CV_8U)
    if next(chance) < 0.08:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))]
        crop = np.asarray(cv2.imdecode(cv2.imencode(".jpg", crop, quality)[1], cv2.IMREAD_COLOR))
    crop = cv2.resize(crop, (size, size))
    if next(chance) < 0.16:
        crop = _cut_by_image_edge(crop, rng)
    return crop


def _recolour(picture: Array, cast: float, rng: np.random.Generator) -> Array:
    gains = np.exp(rng.normal(-0.05, 0.15) + rng.normal(0, cast, 3))
    curve = _LEVELS ** np.exp(rng.normal(0, 0.25)) * gains
    return cv2.LUT(picture, np.clip(255 * curve + 0.5, 0, 255).astype(np.uint8))


def _blob(picture: Array, colour: Array, reach: float, rng: np.random.Generator) -> None:
    size = len(picture)
    centre, sides = rng.uniform(0, size, 2), rng.uniform(0.05, reach, 2) * size
    shape = (centre.tolist(), sides.tolist(), rng.uniform(0, 180))
    if rng.random() < 0.5:
        cv2.ellipse(picture, shape, colour.tolist(), cv2.FILLED)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour.tolist())


def _occlude(crop: Array, rng: np.random.Generator) -> Array:
    size = len(crop)
    mask = np.zeros((size, size), np.uint8)
    for _ in range(rng.integers(1, 4)):
        _blob(mask, np.ones(1), 0.6, rng)
    if rng.random() < 0.5:
        return cv2.copyTo(clutter(size, rng), mask, crop.copy())
    # A hand has the colours of the face.
    top, left = rng.integers(size // 4, size * 5 // 8, 2)
    skin = cv2.resize(crop[top : top + size // 8, left : left + size // 8], (size, size))
    return cv2.copyTo(cv2.convertScaleAbs(skin, alpha=rng.uniform(0.7, 1.2)), mask, crop.copy())


def _streak(size: int, rng: np.random.Generator) -> Array:
    half = size // 20
    reach = rng.integers(-half, half + 1, 2)
    kernel = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    cv2.line(kernel, (half - reach).tolist(), (half + reach).tolist(), (1,))
    return kernel / kernel.sum()


def _cut_by_image_edge(crop: Array, rng: np.random.Generator) -> Array:
    """Blacken what lies outside an image: one edge through the face, or all four close by."""
    size = len(crop)
    if rng.random() < 0.4:
        centre, sides = np.array([rng.uniform(0.6, 1.0), 0.0]), (2.0, 2.0)
        turn = 90 * int(rng.integers(4)) + rng.normal(0, 12)
    else:
        centre, sides = rng.normal(0, 0.04, 2), (rng.uniform(0.6, 1.1), rng.uniform(0.7, 1.1))
        turn = rng.normal(0, 15)
    corners = cv2.boxPoints((centre.tolist(), sides, 0))
    turned = corners @ cv2.getRotationMatrix2D((0, 0), float(turn), size)[:, :2] + size / 2
    mask = np.zeros((size, size), np.uint8)
    cv2.fillConvexPoly(mask, turned.astype(np.int32), (1,))
    return cv2.copyTo(crop, mask, np.zeros_like(crop))


@cache
def _scenery() -> list[Array]:
    return [read_picture(Path(str(files("skimage") / "data" / name))) for name in _SCENERY]


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)
