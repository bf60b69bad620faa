"""The estimator's result."""

import enum
from dataclasses import dataclass, replace

import numpy as np

from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import rotation_to_angles, rotation_to_quaternion
from mfdnet_ros.geometry.transform import Transform


class Source(enum.IntFlag):
    """The evidence behind a pose. The values are those of HeadPose.msg."""

    MFDNET = 1
    DEPTH = 2
    FACE_SIZE = 4
    M2DL_COLOR = 8
    M2DL_DEPTH = 16
    SURFACE = 32
    WHOLE_HEAD = 64
    FACE_HIDDEN = 128
    ODOMETRY = 256

    def describe(self) -> str:
        """For example `mfdnet+depth`."""
        return "+".join(name.lower() for name, bit in Source.__members__.items() if bit & self)


@dataclass(frozen=True, eq=False)
class Head:
    """One head, in the colour camera's optical frame. docs/frames.md has the conventions."""

    id: int
    position: Array
    """The sellion (3,), in metres."""
    rotation: Array
    """(3, 3). Its columns are the head's forward, left and up."""
    fisher: Array
    """F (3, 3), with p(R) ∝ exp tr(FᵀR). Its mode is `rotation`."""
    covariance: Array
    """(6, 6), of x, y, z in m² and of δ in R_true = exp([δ]×) R in rad²."""
    box: Array
    """x, y, width, height in pixels: of the face if `face_visible`, and else of the whole head.
    It may reach past the image."""
    landmarks: Array
    """Pixels (21, 2), in the order of `mean_face.LANDMARKS`. Hidden ones are estimated too."""
    confidence: float
    """The probability that this is a human face, or a head if no face shows."""
    sources: Source

    @property
    def face_visible(self) -> bool:
        """False for a head that is turned away or covered. Its pose is then far less certain."""
        return Source.FACE_HIDDEN not in self.sources

    @property
    def in_view(self) -> bool:
        """False if only another camera sees it. Its box is then empty, and its landmarks NaN."""
        return bool(self.box[2])

    @property
    def quaternion(self) -> Array:
        """x, y, z, w."""
        return rotation_to_quaternion(self.rotation)

    @property
    def angles(self) -> Array:
        """Yaw, pitch and roll in degrees, all zero for a head that faces the camera."""
        return rotation_to_angles(self.rotation)

    def transformed(self, transform: Transform) -> "Head":
        """The same head, with its pose and uncertainty in another frame."""
        both_blocks = np.kron(np.eye(2), transform.rotation)
        return replace(
            self,
            position=transform.apply(self.position),
            rotation=transform.rotation @ self.rotation,
            fisher=fisher.change_frame(self.fisher, transform.rotation),
            covariance=both_blocks @ self.covariance @ both_blocks.T,
        )
