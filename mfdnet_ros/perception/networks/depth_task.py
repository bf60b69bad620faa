"""M²DL's tasks on depth, from points in space to results in the colour camera's frame."""

from collections.abc import Sequence
from typing import NamedTuple

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.depth.patch import HALF_WIDTH_M, WITH_SHOULDERS_M, Patch
from mfdnet_ros.perception.depth.readings import UnalignedDepth
from mfdnet_ros.perception.fusion import Evidence
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.networks.m2dl import ANY_SIDE, SIZE, Task


class DepthResult(NamedTuple):
    """What M²DL makes of the depth about one head."""

    evidence: Evidence
    sellion_m: Array
    probability: float
    """That this is a head. For the task `depth`, some of its face must be in view."""

    @property
    def pose(self) -> Transform:
        """`camera_from_head`."""
        return Transform(self.evidence.rotation.value, self.sellion_m)


def infer_at_poses(
    task: Task, depth: UnalignedDepth, poses: Sequence[Transform]
) -> list[DepthResult | None]:
    """One batch over upright patches about heads that are near these `camera_from_head`."""
    half_width_m = WITH_SHOULDERS_M if task.name == ANY_SIDE else HALF_WIDTH_M
    patches = [
        Patch.cut(depth, pose.apply(HEAD_CENTRE_M), SIZE, pose.rotation, half_width_m)
        for pose in poses
    ]
    return infer_patches(task, patches)


def infer_patches(task: Task, patches: Sequence[Patch]) -> list[DepthResult | None]:
    """One batch. A result is None if its outputs are not finite."""
    results = task.infer(
        [patch.picture() for patch in patches],
        [patch.camera_from_patch.rotation for patch in patches],
    )
    return [
        None
        if result is None
        else DepthResult(
            Evidence(Source.M2DL_DEPTH, result.rotation),
            patch.camera_from_patch.apply(
                result.sellion * patch.half_width_m + [0, 0, patch.range_m]
            ),
            result.probability,
        )
        for patch, result in zip(patches, results, strict=True)
    ]
