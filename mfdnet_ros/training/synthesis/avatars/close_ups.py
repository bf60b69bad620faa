"""Portraits of rendered faces for MFDNet, with exact labels to well past profile."""

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.geometry.rotations import ray_to_rotation
from mfdnet_ros.perception.mean_face import MeanFace
from mfdnet_ros.training.augment import clutter
from mfdnet_ros.training.labelling.labels import drawing_weight
from mfdnet_ros.training.mfdnet.views import FACELESS_DEG, rotation_to_view
from mfdnet_ros.training.synthesis.avatars.studio import Figure, Light, Studio
from mfdnet_ros.training.synthesis.avatars.truth import HeadTruth
from mfdnet_ros.training.synthesis.cutouts import pasted

SIZE = 160
_PX_PER_M = 520.0
_MOST_AZIMUTH_DEG, _MOST_ELEVATION_DEG = 112.0, 65.0
"""Within these, the nose's tip or an eye still shows."""
_LEAST_VISIBLE = 0.1
"""Of the face, from the front. Hair, a hood or a hand may hide the rest."""
_FACELESS_SHARE = 0.3


def close_up(
    studio: Studio,
    figure: Figure,
    light: Light,
    truth: HeadTruth,
    held_out: bool,
    rng: np.random.Generator,
) -> tuple[Array, tuple[object, ...]] | None:
    """A portrait and its row of `faces.Labels`, or None from a side that is of no use.

    A few are from behind and have no weight. They teach what is no face.
    """
    face_m = MeanFace.load().vertices_m @ truth.camera_from_head.T + truth.sellion_m
    middle_m = (face_m.min(0) + face_m.max(0)) / 2
    aim, range_m = ray_to_rotation(middle_m).T, float(np.linalg.norm(middle_m))
    rotation = aim @ truth.camera_from_head
    azimuth, elevation = np.abs(rotation_to_view(rotation))
    is_face = azimuth < _MOST_AZIMUTH_DEG and elevation < _MOST_ELEVATION_DEG
    is_face = is_face and truth.face_visible > _LEAST_VISIBLE * np.clip((110 - azimuth) / 15, 0, 1)
    if not is_face and (azimuth < FACELESS_DEG or rng.random() > _FACELESS_SHARE):
        return None
    focal_px, centre_px = _PX_PER_M * range_m, (SIZE - 1) / 2
    camera = Camera(focal_px, focal_px, centre_px, centre_px, SIZE, SIZE)
    picture = studio.draw([figure._replace(bones=aim @ figure.bones)], camera, light)
    portrait = pasted(np.dstack([picture.rgb, 255 * picture.ids]), clutter(SIZE, rng))
    face_m = face_m @ aim.T
    mesh_px = np.column_stack([camera.project(face_m), _PX_PER_M * (face_m[:, 2] - range_m)])
    weight = is_face * drawing_weight(rotation[None], np.array(["rendered"])).item()
    row = (rotation, mesh_px.astype(np.float32), _PX_PER_M, False, weight, held_out)
    return cv2.GaussianBlur(portrait, (3, 3), rng.uniform(0.4, 0.7)), row
