"""What one frame shows of one head. Stages pass these on, and the tracker takes them in."""

import math
from typing import NamedTuple

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate, Transform
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.networks.results import FaceResult


class Framing(NamedTuple):
    """Where an upright crop of the face lies, as tangents of angles at the camera."""

    offset: Array
    """(2,), right and down from the sellion to the crop's middle."""
    half_width: float


class Outline(NamedTuple):
    """Where a head is in the image."""

    box: Array
    """x, y, width, height in pixels: of the face, or of the head if no face shows."""
    landmarks: Array
    """Pixels (21, 2)."""
    framing: Framing
    head_box: Array
    """A square about the whole head, which is the same whichever network saw it."""


class Observation(NamedTuple):
    """One head in the colour camera's optical frame. It has no id yet."""

    position: Estimate
    """Of the sellion, in metres: from depth if `sources` says so, else from the head's size."""
    rotation: Estimate
    """`camera_from_head`, with its calibrated covariance."""
    position_by_size: Estimate
    """Where the sellion would be if the head had the mean size."""
    outline: Outline
    confidence: float
    """The probability that this is a human head."""
    sources: Source
    face: FaceResult | None = None
    """What MFDNet made of it. None if something else showed the head."""
    has_relief: bool = False
    """Whether depth shows the face's shape, and not only its range."""
    is_doubtful: bool = False
    """Whether it is only good enough to keep a track for a while."""
    may_start: bool = True
    """Whether it is good enough to start a track."""
    is_certain: bool = True
    """Whether it is good enough to report a newcomer at once."""
    appearance: Array | None = None
    """The colours of hair and clothes, if `appearance.describe` has been asked for them."""
    cross_covariance: Array | None = None
    """(3, 3), between position and rotation, where a surface fit has tied them together."""

    @property
    def pose(self) -> Transform:
        """`camera_from_head`."""
        return Transform(self.rotation.value, self.position.value)

    @property
    def has_depth(self) -> bool:
        """Whether the position was measured in the depth image."""
        return Source.DEPTH in self.sources

    @property
    def head_size(self) -> float:
        """The size, relative to the mean head, that makes it look as it does at `position`."""
        return float(self.position.value[2] / self.position_by_size.value[2])

    def turned_to(self, rotation: Estimate) -> "Observation":
        """The same with a better rotation. A sellion that does not show swings with it."""
        if Source.FACE_HIDDEN not in self.sources:
            return self._replace(rotation=rotation)
        swing_m = (self.rotation.value - rotation.value).dot(HEAD_CENTRE_M)
        position, by_size = (
            each._replace(value=each.value + swing_m)
            for each in (self.position, self.position_by_size)
        )
        return self._replace(rotation=rotation, position=position, position_by_size=by_size)

    def out_of_view(self) -> "Observation":
        """The same for another camera, in whose image it has no place."""
        box, landmarks = self.outline[:2]
        return self._replace(
            outline=self.outline._replace(box=0 * box, landmarks=math.nan * landmarks),
            cross_covariance=None,
        )

    def placed_by_size(self, head_size: float) -> "Observation":
        """The same, placed as a head of this size would be, whatever depth read."""
        point, covariance = self.position_by_size
        return self._replace(
            position=Estimate(head_size * point, covariance),
            sources=self.sources & ~Source.DEPTH | Source.FACE_SIZE,
            has_relief=False,
        )
