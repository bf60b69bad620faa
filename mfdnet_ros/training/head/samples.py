"""Crops for the whole-head network, framed as loosely as a detector frames them.

Renders and photographs both give heads and things that are none, and both are pasted, so that
neither the look of a render nor the edge of a paste tells them apart.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import image_roll_rad, mirrored, roll_to_rotation
from mfdnet_ros.perception.networks.results import HEAD_CROP_WIDTH_M
from mfdnet_ros.training.augment import degrade
from mfdnet_ros.training.head import tiles
from mfdnet_ros.training.synthesis import cutouts
from mfdnet_ros.training.synthesis.cutouts import Cutouts, infrared, pasted
from mfdnet_ros.training.synthesis.toys import toy_face

_TILE_CENTRE_PX = ((tiles.SIZE - 1) / 2,) * 2
_MOST_OFFSET = 0.36
"""In half widths of the crop."""
_MOST_AZIMUTH_DEG, _MOST_ELEVATION_DEG = 97.0, 70.0
"""MFDNet reads a face that is seen from within this ellipse."""
_SATURATED_DEG = 78.0
"""MFDNet's yaw falls short from here on, so its rotation is not taught."""
_ROUGH_WEIGHT = 0.3
_TOYS = 1500


class Sample(NamedTuple):
    """A crop with its targets, in its own frame and coordinates. NaN stands for unknown."""

    crop: Array
    head: float = 0.0
    face: float = 0.0
    rotation: Array = np.full((3, 3), np.nan)
    place: Array = np.full(7, np.nan)
    """The centre, the logarithm of the scale, and the box."""
    place_weight: float = 1.0


class View(NamedTuple):
    """How metres about a head's centre, across the line of sight, fall on a crop."""

    size: int
    centre: Array
    scale: float
    roll_rad: float
    flip: bool

    @classmethod
    def random(cls, size: int, rng: np.random.Generator) -> "View":
        """A detector's framing, or as often that of a second look."""
        loose = 1.0 if rng.random() < 0.45 else 0.3
        centre = rng.normal(0, 0.15 * loose, 2).clip(-_MOST_OFFSET, _MOST_OFFSET)
        scale = 2 / HEAD_CROP_WIDTH_M * math.exp(loose * rng.uniform(-0.4, 0.4))
        roll_rad = rng.uniform(-math.pi, math.pi) if rng.random() < 0.25 else rng.normal(0, 0.18)
        return cls(size, centre, scale, roll_rad, bool(rng.random() < 0.5))

    @property
    def linear(self) -> Array:
        """(2, 2), from metres to crop coordinates."""
        cos, sin = self.scale * math.cos(self.roll_rad), self.scale * math.sin(self.roll_rad)
        return np.array([[-cos, -sin], [-sin, cos]] if self.flip else [[cos, -sin], [sin, cos]])

    def moved(self, offset_m: Array, zoom: float = 1.0) -> "View":
        """The view of something else, this far from the head."""
        return self._replace(centre=self.centre + self.linear @ offset_m, scale=self.scale * zoom)

    def turned(self, rotation: Array) -> Array:
        """A head's rotation as this view shows it."""
        return roll_to_rotation(self.roll_rad) @ (mirrored(rotation) if self.flip else rotation)

    def warp(
        self, picture: Array, centre_px: tuple[float, float], px_per_m: float, border: int = 0
    ) -> Array:
        """Show a picture whose head's centre is at this pixel."""
        linear = self.linear * (self.size / 2 / px_per_m)
        shift = (self.centre + 1) * (self.size / 2) - 0.5 - linear @ centre_px
        matrix = np.concatenate([linear, shift[:, None]], 1)
        return cv2.warpAffine(picture, matrix, (self.size, self.size), borderMode=border)

    def place(self, box_m: Array | None = None) -> Array:
        """`Sample.place`. A head is round, so its box turns as the ellipse in it does."""
        box = np.full(4, np.nan)
        if box_m is not None:
            linear = self.linear
            middle = self.centre + linear @ (box_m[:2] + box_m[2:]) / 2
            reach = np.hypot(*(linear * (box_m[2:] - box_m[:2]) / 2).T)
            box = np.concatenate([middle - reach, middle + reach])
        return np.concatenate([self.centre, [math.log(self.scale)], box])


def face_shows(rotation: Array) -> Array:
    """From 1 to 0 as heads (..., 3, 3) turn out of MFDNet's reach."""
    forward, left, up = np.moveaxis(-rotation[..., 2, :], -1, 0)
    azimuth, elevation = np.degrees([np.arctan2(left, forward), np.arcsin(up.clip(-1, 1))])
    reach = np.hypot(azimuth / _MOST_AZIMUTH_DEG, elevation / _MOST_ELEVATION_DEG)
    return np.clip(0.5 + (1 - reach) / 0.2, 0, 1)


Source = Callable[[View, np.random.Generator], Sample]


class Sampler:
    """Draws from the training part of the data, or from the held-out part."""

    def __init__(self, renders: Path, tiles_folder: Path, size: int, held_out: bool) -> None:
        self._size, self._held_out = size, held_out
        self._renders = Cutouts.load(renders)
        self._tiles = {kind: tiles.Tiles.load(tiles_folder, kind) for kind in tiles.KINDS}
        labels = self._renders.labels
        self._rows = {
            kind: np.flatnonzero(part.labels.held_out == held_out)
            for kind, part in (self._tiles | {"renders": self._renders}).items()
        }
        for kind in ("renders", "scenery"):
            if not len(self._rows[kind]):
                part = "held out" if held_out else "left to train on"
                raise InputError(f"No {kind} are {part}. Give more avatars and scenes.")
        self._faces = face_shows(labels.camera_from_head)
        self._faces *= np.clip((labels.face_visible - 0.12) / 0.2, 0, 1)
        self._boxes_m = (labels.box_px - cutouts.CENTRE_PX * 2) / cutouts.PX_PER_M
        self._wearers = self._rows["renders"][self._faces[self._rows["renders"]] > 0.5]
        self._sights = KDTree(labels.camera_from_head[self._wearers, 2])
        sources: dict[str, tuple[float, Source]] = {
            "renders": (0.47, self._render),
            "grafts": (0.07, self._graft),
            "portraits": (0.03, partial(self._real_head, "portraits")),
            "sitters": (0.04, partial(self._real_head, "sitters")),
            "faces": (0.07, partial(self._real_head, "faces")),
            "faceless": (0.025, partial(self._real_head, "faceless")),
            "scenery": (0.06, partial(self._real_thing, "scenery")),
            "false_alarms": (0.17, partial(self._real_thing, "false_alarms")),
            "bodies": (0.025, self._body),
            "patches": (0.03, self._patch),
            "toys": (0.01, self._toy),
        }
        counts = {kind: len(rows) for kind, rows in self._rows.items()}
        counts["grafts"] = counts["portraits"] * len(self._wearers)
        self.sources = {
            name: source for name, (_, source) in sources.items() if counts.get(name, 1)
        }
        self._shares = np.array([sources[name][0] for name in self.sources])

    def batch(self, count: int, rng: np.random.Generator, source: str | None = None) -> list[Array]:
        """The stacked fields of `count` samples, from all sources or from the one named."""
        names = rng.choice(list(self.sources), count, p=self._shares / self._shares.sum())
        crops, *targets = zip(*(self._sample(source or name, rng) for name in names), strict=True)
        return [np.array(crops), *(np.array(target, np.float32) for target in targets)]

    def _sample(self, source: str, rng: np.random.Generator) -> Sample:
        view = View.random(self._size, rng)
        sample = self.sources[source](view, rng)
        # One hardship at a time: together they leave nothing to recognise.
        crop, hardship = sample.crop, rng.random()
        if hardship < 0.05:
            crop = infrared(crop, rng)
        elif hardship < 0.22:  # A far head, of 12 pixels or more.
            few = int(self._size * rng.uniform(0.28, 0.65))
            crop = cv2.resize(
                cv2.resize(cv2.GaussianBlur(crop, (3, 3), 0), (few, few)), crop.shape[:2]
            )
        elif hardship < 0.28 and (sample.face > 0.5 or not sample.head):
            crop = _cut_tightly(crop, view, sample.rotation, rng)
        elif 0.28 < hardship < 0.38:
            crop = _half_outside(crop, view, rng)
            sample = sample._replace(face=math.nan if sample.face else sample.face)
        return sample._replace(crop=degrade(crop, rng, severity=0.12 if hardship < 0.38 else 0.4))

    def _pick(self, kind: str, rng: np.random.Generator) -> int:
        return self._rows[kind][rng.integers(len(self._rows[kind]))]

    def _cutout(self, row: int, view: View) -> Array:
        return view.warp(self._renders.rgba[row], cutouts.CENTRE_PX, cutouts.PX_PER_M)

    def _tile(self, kind: str, row: int, view: View) -> Array:
        return view.warp(self._tiles[kind].rgba[row], _TILE_CENTRE_PX, tiles.PX_PER_M)

    def _backdrop(self, view: View, rng: np.random.Generator) -> Array:
        """Scenery, at times with somebody in it beside the middle."""
        top, left, side = (rng.random(3) * 32 + (20, 20, 48)).astype(int).tolist()
        tile = self._tiles["scenery"].rgba[self._pick("scenery", rng)]
        backdrop = cv2.resize(tile[top : top + side, left : left + side], (self._size, self._size))
        backdrop = cv2.cvtColor(backdrop, cv2.COLOR_RGBA2RGB)
        if rng.random() < 0.15:  # As dark as hair.
            backdrop = cv2.convertScaleAbs(backdrop, alpha=rng.uniform(0.15, 0.5))
        if rng.random() < 0.15:
            aside = view.moved(_away(0.2, 0.32, rng), rng.uniform(0.6, 1))
            backdrop = pasted(self._cutout(self._pick("renders", rng), aside), backdrop)
        return backdrop

    def _render(self, view: View, rng: np.random.Generator, row: int | None = None) -> Sample:
        row = self._pick("renders", rng) if row is None else row
        crop = pasted(self._cutout(row, view), self._backdrop(view, rng))
        if rng.random() < 0.08:  # Somebody in front, and lower.
            ahead = view.moved(_away(0.2, 0.3, rng, rng.uniform(0, math.pi)), rng.uniform(1, 1.3))
            crop = pasted(self._cutout(self._pick("renders", rng), ahead), crop)
        elif rng.random() < 0.06:  # A desk, a screen or the back of a chair.
            cover = view.moved(np.array([0, rng.uniform(0.35, 0.47)]))
            crop = pasted(self._tile("scenery", self._pick("scenery", rng), cover), crop)
        rotation = view.turned(self._renders.labels.camera_from_head[row])
        return Sample(crop, 1.0, self._faces[row], rotation, view.place(self._boxes_m[row]))

    def _graft(self, view: View, rng: np.random.Generator) -> Sample:
        """A real face on a rendered head that is seen from the same side."""
        row = self._pick("portraits", rng)
        rotation = self._tiles["portraits"].labels.rotation[row]
        nearest = self._sights.query(rotation[2] + rng.normal(0, 0.05, 3))[1]
        wearer = self._wearers[nearest]
        lean_rad = image_roll_rad(rotation) - image_roll_rad(
            self._renders.labels.camera_from_head[wearer]
        )
        leaning = view._replace(roll_rad=view.roll_rad + (-lean_rad if view.flip else lean_rad))
        under = self._render(leaning, rng, wearer)
        face = _disc(view.moved(rotation[:2] @ (0.045, 0, -0.015)), rng.uniform(0.075, 0.1))
        crop = pasted(
            cv2.multiply(self._tile("portraits", row, view), face, scale=1 / 255), under.crop
        )
        return under._replace(crop=crop, face=1.0, rotation=view.turned(rotation))

    def _real(self, kind: str, row: int, view: View, rng: np.random.Generator) -> Array:
        rgba = self._tile(kind, row, view)
        if rng.random() < 0.5 or rgba[..., 3].all():
            return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
        return pasted(rgba, self._backdrop(view, rng))

    def _real_head(self, kind: str, view: View, rng: np.random.Generator) -> Sample:
        row = self._pick(kind, rng)
        crop, rotation = self._real(kind, row, view, rng), self._tiles[kind].labels.rotation[row]
        if np.isnan(rotation[0, 0]):
            return Sample(crop, 1.0, math.nan, place=view.place(), place_weight=_ROUGH_WEIGHT)
        if -rotation[2, 0] < math.cos(math.radians(_SATURATED_DEG)):
            return Sample(crop, 1.0, math.nan, place=view.place())
        return Sample(crop, 1.0, 1.0, view.turned(rotation), view.place())

    def _real_thing(self, kind: str, view: View, rng: np.random.Generator) -> Sample:
        return Sample(self._real(kind, self._pick(kind, rng), view, rng))

    def _body(self, view: View, rng: np.random.Generator) -> Sample:
        """A rendered chest, shoulder or hand."""
        head = view.moved(-_away(0.23, 0.38, rng, rng.normal(math.pi / 2, 0.6)))
        body = self._cutout(self._pick("renders", rng), head)
        return Sample(pasted(body, self._backdrop(view, rng)))

    def _patch(self, view: View, rng: np.random.Generator) -> Sample:
        """A round piece of something else, of a head's size."""
        thing = self._tile("scenery", self._pick("scenery", rng), view)
        patch = cv2.multiply(thing, _disc(view, rng.uniform(0.07, 0.14)), scale=1 / 255)
        return Sample(pasted(patch, self._backdrop(view, rng)))

    def _toy(self, view: View, rng: np.random.Generator) -> Sample:
        toy = _toy(int(rng.integers(_TOYS)) + _TOYS * self._held_out)
        return Sample(view.warp(toy, (31.5, 31.5), rng.uniform(220, 320), cv2.BORDER_REPLICATE))


def _away(near_m: float, far_m: float, rng: np.random.Generator, way: float | None = None) -> Array:
    way = rng.uniform(-math.pi, math.pi) if way is None else way
    return rng.uniform(near_m, far_m) * np.array([math.cos(way), math.sin(way)])


def _cut_tightly(crop: Array, view: View, rotation: Array, rng: np.random.Generator) -> Array:
    """As in a picture that holds little more than a face."""
    face = view._replace(centre=view.centre + view.scale * np.nan_to_num(rotation[:2, 0]) * 0.04)
    inside = face.warp(np.ones((32, 32), np.uint8), (15.5, 13.5), 32 / rng.uniform(0.16, 0.28))
    return cv2.copyTo(crop, inside, np.zeros_like(crop))


def _half_outside(crop: Array, view: View, rng: np.random.Generator) -> Array:
    """As of someone who enters the picture from the side, or is too tall for it."""
    angle = rng.choice([0, 1, -0.5], p=[0.4, 0.4, 0.2]) * math.pi + rng.normal(0, 0.15)
    way = np.array([math.cos(angle), math.sin(angle)])
    edge = view.centre @ way + view.scale * rng.uniform(-0.01, 0.08)
    steps = np.linspace(-1, 1, view.size)
    return crop * (way[0] * steps + way[1] * steps[:, None] < edge)[..., None]


def _disc(view: View, radius_m: float) -> Array:
    """An RGBA mask with a soft edge, a little higher than wide."""
    return view.warp(_soft_disc(), (15.5, 15.5), 14 / radius_m)


@cache
def _soft_disc() -> Array:
    radius = np.hypot(*np.meshgrid(np.linspace(-1.15, 1.15, 32), np.linspace(-1, 1, 32)))
    return (255 * np.clip((1 - radius) * 6, 0, 1)).astype(np.uint8)[..., None].repeat(4, 2)


@cache
def _toy(seed: int) -> Array:
    return toy_face(64, np.random.default_rng(seed))
