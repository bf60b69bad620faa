"""Batches of crops with their targets, drawn from a faces folder."""

from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.geometry.rotations import image_roll_rad, mirrored, roll_to_rotation
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.mean_face import LANDMARK_VERTICES, MIRRORED_LANDMARKS
from mfdnet_ros.training.augment import clutter, degrade
from mfdnet_ros.training.labelling.face_fit import OUTLINE
from mfdnet_ros.training.mfdnet.faces import Faces
from mfdnet_ros.training.mfdnet.views import (
    FACELESS_DEG,
    Views,
    draw_triplets,
    draw_views,
    rotation_to_view,
    view_to_rotation,
)
from mfdnet_ros.training.synthesis.head_mesh import (
    NECK_PIVOT_M,
    HeadBuilder,
    erase_face,
    neck_pivot_px,
)
from mfdnet_ros.training.synthesis.toys import toy_face


class Batch(NamedTuple):
    """Crops, of which the first ones hold faces and have targets. Lengths are crop coordinates."""

    crop: Array
    rotation: Array
    landmarks: Array
    """(L, 3), with depth counted from the sellion."""
    box: Array
    """Left, top, right, bottom."""
    log_scale: Array
    """Of the length of a metre on the mean face."""


class Sampler:
    """Makes batches. The same generator state gives the same batch."""

    def __init__(
        self, faces: Faces, size: int = 112, augment: bool = True, turned_share: float = 0.55
    ) -> None:
        self._faces, self._size = faces, size
        self._augment, self._turned_share = augment, turned_share
        self._heads = HeadBuilder(faces.mean_face)
        self._training_rows = np.flatnonzero(faces.labels.weight * ~faces.labels.held_out)
        azimuth_deg, _ = rotation_to_view(faces.labels.rotation)
        self._backs = np.flatnonzero((np.abs(azimuth_deg) > FACELESS_DEG) & ~faces.labels.held_out)
        side = len(faces.portraits[0])
        self._camera = Camera.from_field_of_view(side, side, 0.5)
        self._whole = Crop.around_box(np.array([0, 0, side, side]) - 0.5, self._camera, margin=1)

    def training_batch(self, triplets: int, rng: np.random.Generator) -> Batch:
        """Anchors, then their positives, then their negatives, then a few crops with no face."""
        pool = draw_views(self._faces.labels, 24 * triplets, self._turned_share, rng)
        samples = [self._sample(pool, index, rng) for index in draw_triplets(pool, triplets, rng)]
        crops, *targets = zip(*samples, strict=True)
        blanks = [self._no_face(row, rng) for row in pool.row[: triplets // 4 + 1]]
        pixels = np.array([degrade(c, rng) if self._augment else c for c in (*crops, *blanks)])
        return Batch(pixels, *(np.array(target, np.float32) for target in targets))

    def clean(self, row: int) -> tuple[Array, Array]:
        """A portrait's upright, well-framed crop, and its rotation there."""
        labels = self._faces.labels
        rays = self._camera.unproject(labels.mesh_px[row, :, :2])
        crop = self._whole.upright(labels.rotation[row]).holding(rays)
        pixels = crop.cut(self._faces.portraits[row], self._camera, self._size)
        return pixels, crop.camera_from_crop.T @ labels.rotation[row]

    def _sample(self, views: Views, index: int, rng: np.random.Generator) -> Batch:
        row, labels = views.row[index], self._faces.labels
        portrait, source_px = self._faces.portraits[row], labels.mesh_px[row]
        rotation, px_per_m = labels.rotation[row], float(labels.px_per_m[row])
        head, mesh_px = None, source_px
        if views.turned[index]:
            head = self._heads.build(source_px, rotation, px_per_m)
            pivot_px = neck_pivot_px(source_px, rotation, px_per_m)
            upright = view_to_rotation(views.azimuth_deg[index], views.elevation_deg[index])
            rotation = roll_to_rotation(image_roll_rad(rotation)) @ upright
            mesh_px = pivot_px + px_per_m * (head.vertices_m - NECK_PIVOT_M) @ rotation.T
            # Perspective, from 0.5 m to far away, about the middle of the face.
            middle = mesh_px[: len(source_px)].mean(0)
            offsets = mesh_px - middle
            mesh_px = middle + offsets / (1 + offsets[:, 2:] / px_per_m * 2 * rng.random() ** 2)

        rays = self._camera.unproject(mesh_px[:, :2])
        crop = self._jittered(rotation, rays[: len(source_px)], rng)
        points = crop.rays_to_points(rays)
        pixels = self._cut(
            portrait, crop, (cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT)[rng.integers(2)]
        )
        if head is not None:
            old_rim = crop.rays_to_points(self._camera.unproject(source_px[OUTLINE, :2]))
            if (chance := rng.random()) < 0.12:
                backdrop = clutter(self._size, rng)
            elif chance < 0.22:
                backdrop, _ = self._bystander(rng)
            else:
                backdrop = erase_face(pixels, self._to_pixels(old_rim))
            projected = np.column_stack([self._to_pixels(points), mesh_px[:, 2]])
            pixels, _ = self._heads.draw(head, portrait, projected, backdrop)

        if self._augment and rng.random() < 0.04:
            pixels = cv2.copyTo(*self._bystander(rng), pixels)

        crop_per_px = 1 / (self._camera.fx * crop.half_width)
        depth = mesh_px[LANDMARK_VERTICES, 2] * crop_per_px
        landmarks = np.column_stack([points[LANDMARK_VERTICES], depth - depth[0]])
        face, rotation = points[: len(source_px)], crop.camera_from_crop.T @ rotation
        if views.flipped[index]:
            pixels, rotation, face = cv2.flip(pixels, 1), mirrored(rotation), face * [-1, 1]
            landmarks = landmarks[MIRRORED_LANDMARKS] * [-1, 1, 1]
        box = np.concatenate([face.min(0), face.max(0)])
        return Batch(pixels, rotation, landmarks, box, np.log(px_per_m * crop_per_px))

    def _jittered(self, rotation: Array, face_rays: Array, rng: np.random.Generator) -> Crop:
        """Framed as a detector or a fast move leaves it, or as a second look does."""
        loose = self._augment and rng.random() < 0.4
        shift, zoom, roll = (0.15, 0.14, 0.45) if loose else (0.06, 0.06, 0.12)
        if loose and rng.random() < 0.08:
            roll = 1.2
        tilted = self._whole.upright(rotation).reframed(np.zeros(2), 1, rng.normal(0, roll))
        crop = tilted.holding(face_rays)
        return crop.reframed(rng.normal(0, shift, 2), float(np.exp(rng.normal(0, zoom))))

    def _cut(self, portrait: Array, crop: Crop, border: int = cv2.BORDER_REPLICATE) -> Array:
        """Portraits are tighter than real scenes, so continue them past their edges."""
        view = crop.camera(self._size)
        return self._camera.resample(portrait, view, crop.camera_from_crop, border)

    def _bystander(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Someone else, at the crop's left or right edge; and the mask of their face."""
        labels = self._faces.labels
        row = int(rng.choice(self._training_rows))
        rays = self._camera.unproject(labels.mesh_px[row, OUTLINE, :2])
        aside = np.array([rng.choice([-1, 1]) * rng.uniform(0.85, 1.4), rng.normal(0, 0.3)])
        crop = self._whole.holding(rays).reframed(aside, rng.uniform(0.8, 1.2))
        mask = np.zeros((self._size, self._size), np.uint8)
        cv2.fillConvexPoly(mask, self._to_pixels(crop.rays_to_points(rays)).astype(np.int32), (1,))
        return self._cut(self._faces.portraits[row], crop), mask

    def _no_face(self, row: int, rng: np.random.Generator) -> Array:
        """The back of a head, clutter, a toy, a head without its face, or what a track sees once
        its face has gone."""
        if len(self._backs) and rng.random() < 0.2:
            row = int(rng.choice(self._backs))
            rays = self._camera.unproject(self._faces.labels.mesh_px[row, :, :2])
            crop = self._jittered(self._faces.labels.rotation[row], rays, rng)
            return self._cut(self._faces.portraits[row], crop)
        kind = rng.choice(["clutter", "toy", "erased", "gone"], p=[0.2, 0.35, 0.15, 0.3])
        if kind == "clutter":
            return clutter(self._size, rng)
        if kind == "toy":
            return toy_face(self._size, rng)
        portrait, mesh_px = self._faces.portraits[row], self._faces.labels.mesh_px[row, :, :2]
        crop = self._whole.holding(self._camera.unproject(mesh_px))
        if kind == "erased":
            return self._cut(erase_face(portrait, mesh_px), crop)
        away = roll_to_rotation(rng.uniform(0, 2 * np.pi))[0, :2] * rng.uniform(1.2, 2.2)
        return self._cut(portrait, crop.reframed(away, 1))

    def _to_pixels(self, points: Array) -> Array:
        return (points + 1) * self._size / 2 - 0.5
