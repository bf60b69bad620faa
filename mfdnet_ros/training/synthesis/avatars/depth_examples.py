"""Examples for M²DL's task `any_side`: a rendered head as depth cameras read it."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.perception.depth.patch import WITH_SHOULDERS_M, Patch
from mfdnet_ros.perception.depth.readings import UnalignedDepth
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.networks.m2dl import SIZE
from mfdnet_ros.training.m2dl.tasks import Row, depth_row, headless_row
from mfdnet_ros.training.synthesis.avatars.studio import Picture
from mfdnet_ros.training.synthesis.avatars.truth import HeadTruth
from mfdnet_ros.training.synthesis.sensors import SENSORS

_CUTS_OF_A_BACK = 3
_CENTRE_ERROR_M, _ROTATION_ERROR_RAD = 0.016, 0.15
"""Of the whole-head network's pose, at which the patch is cut."""
_HEADLESS_SHARE = 0.2


def depth_rows(
    picture: Picture, camera: Camera, truth: HeadTruth, held_out: bool, rng: np.random.Generator
) -> list[Row]:
    """One reading by a random sensor, cut several times if it is from behind."""
    pose = Transform(truth.camera_from_head, truth.sellion_m)
    centre_m = pose.apply(HEAD_CENTRE_M)
    # Half the resolution is still finer than a patch. Dark hair swallows the projector's light.
    coarse = camera.part(0.5, 0.5, camera.width // 2, camera.height // 2, 2)
    exact_m = np.where(picture.ids, picture.depth_m, centre_m[2] + 0.2 + rng.exponential(0.8))
    grey = cv2.cvtColor(np.ascontiguousarray(picture.rgb), cv2.COLOR_RGB2GRAY)
    absorption = np.clip(1.5 - grey[1::2, 1::2] / 60, 0, 1) * rng.random() ** 3
    sensor = list(SENSORS.values())[rng.integers(len(SENSORS))]
    read_m = sensor.read(
        exact_m[1::2, 1::2].astype(np.float32), absorption.astype(np.float32), coarse.fx, rng
    )
    depth = UnalignedDepth(read_m, coarse, IDENTITY)

    def patch(offset_m: float | np.ndarray) -> Patch:
        guess = Rotation.from_rotvec(rng.normal(0, _ROTATION_ERROR_RAD, 3)).as_matrix()
        about_m = centre_m + rng.normal(offset_m, _CENTRE_ERROR_M, 3)
        return Patch.cut(depth, about_m, SIZE, guess @ pose.rotation, WITH_SHOULDERS_M)

    cuts = _CUTS_OF_A_BACK if pose.rotation[2, 0] > -0.3 else 1
    rows = [depth_row(patch(0.0), pose, held_out) for _ in range(cuts)]
    if rng.random() < _HEADLESS_SHARE:
        way = rng.normal((0, 1, 0), (0.8, 0.5, 0.5))
        aside = patch(rng.uniform(0.17, 0.32) * way / np.linalg.norm(way))
        rows.append(headless_row(aside.picture(), held_out))
    return rows
