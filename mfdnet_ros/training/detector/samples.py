"""The detector's training pictures: crowds and close-ups, pasted together anew for each batch."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.detection.head_detector import brighten
from mfdnet_ros.training.detector.collage import Collage, Cutout, Placement
from mfdnet_ros.training.detector.imaging import through_camera
from mfdnet_ros.training.detector.photographs import Photograph, oval_rows
from mfdnet_ros.training.detector.sources import NO_OVALS, Source, Toy, rounded, toys
from mfdnet_ros.training.detector.targets import mirrored

_T = TypeVar("_T")
Spot = tuple[Source, Array]
"""A picture, and the row of an oval in it."""

_SIDES_PX = (96, 128, 128, 160, 160, 192, 224, 256)
_SMALLEST_HEAD_PX = 15
"""In height. Its face is 8 pixels wide."""
_CLOSE_UP_SHARE = 0.2
_LEVEL_SHARE = 0.86
_MIRROR_AXES_DEG = (0, 0, 45, 90, 135)
_MOST_PASTED = 11
_MAX_ENLARGEMENT = 1.3
_TINTED_BYTES = 130_000
"""Larger cut-outs fill the picture, whose light is varied anyway."""


class Sampler:
    """Draws batches from the pictures that are not held out."""

    def __init__(
        self, scenes: list[Photograph], portraits: list[Photograph], renders: Sequence[Source]
    ) -> None:
        sources = [(scene, Source(scene, kept=True)) for scene in scenes if not scene.held_out]
        self._empty = [source for scene, source in sources if scene.empty]
        self._scenes = [source for _, source in sources]
        self._false_alarms = [
            (s, row) for scene, s in sources for row in oval_rows(scene.false_alarms)
        ]
        self._faces = [(s, row) for scene, s in sources for row in oval_rows(scene.heads)]
        self._faceless = [(s, row) for scene, s in sources for row in oval_rows(scene.faceless)]
        self._faces.sort(key=_height)
        self._faceless.sort(key=_height)
        self._portraits = _spots([Source(p, kept=False) for p in portraits if not p.held_out])
        self._portraits.sort(key=lambda spot: abs(spot[1][5]))
        self._turns = np.array([abs(oval[5]) for _, oval in self._portraits])
        self._renders, self._toys = _spots(renders), toys()
        if not (self._empty and self._faces and self._portraits):
            raise InputError(
                "The detector needs a scene with a face, a scene with nobody and a portrait, "
                "none of them held out."
            )

    def batch(self, pixels: int, rng: np.random.Generator) -> list[Array]:
        """Square pictures with about so many pixels in all, and their `cell_targets`.

        Each collage is shown a second time, mirrored, since making one costs as much as learning
        from it. The mirror's axis also gives the cameras that are on a side or upside down.
        """
        side = _any(_SIDES_PX, rng)
        shown = []
        for _ in range(math.ceil(pixels / side**2 / 2)):
            collage = Collage(side, side)
            fill = self._close_up if rng.random() < _CLOSE_UP_SHARE else self._crowd
            fill(
                collage,
                rng.normal(0, 0.1) if rng.random() < _LEVEL_SHARE else rng.uniform(0, math.tau),
                rng,
            )
            first = cv2.cvtColor(collage.rgba, cv2.COLOR_RGBA2RGB), collage.targets()
            shown += [first, mirrored(*first, _any(_MIRROR_AXES_DEG, rng))]
        pictures = [brighten(through_camera(rgb, rng)) for rgb, _ in shown]
        return [np.array(pictures), np.array([targets for _, targets in shown])]

    def _crowd(self, collage: Collage, roll: float, rng: np.random.Generator) -> None:
        """People and things of about one size before a scene, the lower ones in front."""
        side = int(collage.size.min())
        size_px = _SMALLEST_HEAD_PX * (side / _SMALLEST_HEAD_PX) ** rng.random() ** 1.45
        whole = np.full(4, 0.75 * collage.size.max() / size_px)
        count = min(collage.size.prod() / (2.2 * size_px) ** 2, _MOST_PASTED)
        count = int(count * rng.uniform(0.4, 1.2) + 1)
        self._scenery(collage, roll, rng)
        if rng.random() < 0.12:
            _write_on(collage.rgba, rng)
        if rng.random() < 0.3:
            target = collage.size * rng.uniform(0.2, 0.8, 2)
            self._place(collage, self._real_head(size_px, rng), target, size_px, roll, whole, rng)
            count //= 3
        spread = rng.uniform(0.4, 1.5)
        targets = rng.uniform(0.03, 0.97, (count, 2))
        targets = collage.size * (targets[:1] + min(spread, 1) * (targets - targets[:1]))
        for target in targets[np.argsort(targets @ (-math.sin(roll), math.cos(roll)))]:
            own_px, own_roll = size_px * math.exp(rng.normal(0, 0.2)), roll + rng.normal(0, 0.1)
            self._anything(collage, target, max(own_px, _SMALLEST_HEAD_PX), own_roll, rng)
        if rng.random() < 0.25:
            # The black that pads an image to a multiple of 32.
            right, bottom = collage.size - rng.integers(0, 32, 2) * (rng.random(2) < 0.6)
            collage.crop(right, bottom)

    def _anything(
        self, collage: Collage, target: Array, size_px: float, roll: float, rng: np.random.Generator
    ) -> None:
        kind, reach = rng.random(), rng.uniform((0.6, 0.6, 0.6, 0.7), (1.8, 1.4, 1.8, 2.6))
        if kind < (0.5 if size_px < 110 else 0.2) and self._renders:
            spot = _any(self._renders, rng)
            self._place(collage, spot, target, size_px, roll, np.full(4, 6.0), rng, new_face=0.4)
        elif kind < 0.72:
            spot = self._real_head(size_px, rng)
            self._place(collage, spot, target, size_px, roll, reach, rng, new_face=0.3)
        elif kind < 0.8:
            self._place(collage, self._portrait(rng), target, size_px, roll, reach, rng)
        else:
            self._place(collage, self._nobody(rng), target, size_px, roll, reach * 0.7, rng)

    def _close_up(self, collage: Collage, roll: float, rng: np.random.Generator) -> None:
        """Little but a face, or something else that is cut as tightly, on black."""
        kind, size_px = rng.random(), collage.size.min() * rng.uniform(0.55, 1.55)
        reach = rng.uniform((0.28, 0.2, 0.28, 0.4), (0.55, 0.55, 0.55, 0.65))
        if kind < 0.5:
            spot = self._portrait(rng)
        elif kind < 0.72 and self._renders:
            spot = _any(self._renders, rng)
        elif kind < 0.85:
            spot = self._real_head(size_px, rng)
        else:
            spot = self._nobody(rng)
        turn = spot[1][5]
        reach += 0 if np.isnan(turn) else 0.2 * turn * np.array([-1, 0, 1, 0])
        if rng.random() < 0.3:
            reach += rng.uniform(0, 0.6)
        if rng.random() < 0.5:
            self._scenery(collage, roll, rng)
        target = collage.size * rng.uniform(0.35, 0.6, 2)
        if rng.random() < 0.5:
            target = np.minimum(reach[:2] * size_px, target)
        self._place(collage, spot, target, size_px, roll, reach + 0.1, rng, new_face=0.3)
        collage.crop(*(target + reach[2:] * size_px).astype(int))

    def _scenery(self, collage: Collage, roll: float, rng: np.random.Generator) -> None:
        """Fill the collage with part of a scene, mostly of one without people."""
        source = _any(self._empty if rng.random() < 0.75 else self._scenes, rng)
        extent = np.array(source.pixels(3).shape[1::-1]) * 8
        diagonal_px = math.hypot(*collage.size)
        span = extent.min() * rng.uniform(0.45, 1.1)
        centre = extent / 2 + np.maximum(extent - span, 0) * rng.uniform(-0.5, 0.5, 2)
        spot = source, np.array([*centre, span, span, 0, np.nan])
        self._place(collage, spot, collage.size / 2, diagonal_px, roll, np.full(4, 0.5), rng)

    def _real_head(self, size_px: float, rng: np.random.Generator) -> Spot:
        """A head in a scene, if possible one that is sharp at this size."""
        faceless = self._faceless and rng.random() < 0.4
        spots = self._faceless if faceless else self._faces
        sharp = bisect_left(spots, size_px / _MAX_ENLARGEMENT, key=_height)
        return spots[rng.integers(min(sharp, len(spots) * 9 // 10), len(spots))]

    def _portrait(self, rng: np.random.Generator) -> Spot:
        """Turned faces are few, and are drawn more often."""
        return self._portraits[int(len(self._portraits) * (1 - rng.random() ** 1.6)) - 1]

    def _nobody(self, rng: np.random.Generator) -> Spot:
        kind = rng.random()
        if kind < 0.15:
            return _any(self._toys, rng), Toy.oval
        if kind < 0.75 and self._false_alarms:
            return _any(self._false_alarms, rng)
        source = _any(self._empty, rng)
        extent = np.array(source.pixels(3).shape[1::-1]) * 8
        span = extent.min() * rng.uniform(0.1, 0.6)
        return source, np.array([*extent * rng.uniform(0.2, 0.8, 2), span, span, 0, np.nan])

    def _place(
        self,
        collage: Collage,
        spot: Spot,
        target: Array,
        size_px: float,
        roll: float,
        reach: Array,
        rng: np.random.Generator,
        new_face: float = 0.0,
    ) -> None:
        """Paste a spot with its oval `size_px` high, and a portrait on it by `new_face`'s odds."""
        cutout, oval = spot[0].cut(spot[1], size_px, reach)
        if reach.max() < 2 and rng.random() < 0.3:
            cutout = rounded(cutout)
        placement = Placement(oval[:2], target, size_px / oval[3], roll, rng.random() < 0.5)
        collage.paste(
            _tinted(cutout, rng) if cutout.rgba.size < _TINTED_BYTES else cutout, placement
        )
        if rng.random() < new_face and abs(oval[5]) < 0.85:
            self._swap_face(collage, placement.move(oval[None])[0], rng)

    def _swap_face(self, collage: Collage, head: Array, rng: np.random.Generator) -> None:
        """Lay a portrait that is turned alike over a head's face."""
        row = np.searchsorted(self._turns, abs(head[5])) + rng.normal(0, len(self._turns) / 30)
        source, oval = self._portraits[int(abs(row)) % len(self._portraits)]
        reach = np.array([0.32 - 0.2 * oval[5], 0.33, 0.32 + 0.2 * oval[5], 0.52])
        cutout, oval = source.cut(oval, head[3], reach)
        flipped = bool(oval[5] * head[5] < 0)
        roll = head[4] + (oval[4] if flipped else -oval[4])
        placement = Placement(oval[:2], head[:2], head[3] / oval[3], roll, flipped)
        collage.paste(rounded(Cutout(cutout.rgba, NO_OVALS, NO_OVALS)), placement, covers=False)


def _spots(sources: Sequence[Source]) -> list[Spot]:
    return [(source, source.heads[0]) for source in sources]


def _height(spot: Spot) -> float:
    return float(spot[1][3])


def _any(options: Sequence[_T], rng: np.random.Generator) -> _T:
    return options[int(rng.integers(len(options)))]


def _write_on(rgba: Array, rng: np.random.Generator) -> None:
    """Round letters and digits, as on signs and in time stamps, pass for small heads."""
    text = "".join(rng.choice(list("0123456789 :-OQGDBaegp"), 14))
    origin, ink = rng.integers((-20, 10), len(rgba) * 3 // 4).tolist(), [_any((0, 255), rng)] * 4
    font, scale, thickness = int(rng.integers(5)), rng.uniform(0.5, 1.6), int(rng.integers(1, 4))
    cv2.putText(rgba, text, origin, font, scale, ink, thickness)


def _tinted(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    """Other light, and often deeper blacks: dark hair has no texture to many cameras."""
    black = max(rng.normal(0, 0.1), 0)
    gains = np.exp(rng.normal(-0.08, 0.2) + rng.normal(0, 0.05, 3)) / (1 - black)
    matrix = np.diag([*gains, 1])
    matrix[:3, 3] = -black * gains
    return cutout._replace(rgba=cv2.transform(cutout.rgba, matrix))
