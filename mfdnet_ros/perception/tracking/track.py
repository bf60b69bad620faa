"""One head's motion, as a value: each step gives a new track.

Tracks live in a world frame, so that a moving camera does not drag their filters.
"""

import math
from typing import NamedTuple

import numpy as np

from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate, Transform
from mfdnet_ros.perception.depth.head_shape import HeadShape
from mfdnet_ros.perception.head import Head, Source
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.tracking.filters import POSITION, ROTATION, SURFACE_NOISE_SHARE, State
from mfdnet_ros.perception.tracking.looks import Look, joined
from mfdnet_ros.perception.tracking.trail import Trail, course, extended

FACE_GRACE_S = 1.5
"""A face still counts as there while a hand or a passer-by hides it for this long."""
CHANGING_SHARE = 0.5
"""Of a position's covariance, the part that may differ from one sighting to the next."""
PREDICTABLE_S = 1.5
"""People keep to their course, or their place, for about this long."""

_TRIAL_S = 0.35
"""An object that passes for a head in one frame seldom does so in every frame for this long."""
_LOOK_FRAMES = 15
"""A track's look is that of about its last second in sight."""
_CROWDED_M2 = 0.05**2 * np.eye(3)
"""A face that a network may have mixed with its neighbour is off by about a third of its width."""
_FACELESS_SIZE_SHARE = 0.1
"""By this share a head's size is misread from one moment to the next, if no face shows."""
_PLAIN_FACE, _VAGUE_FACE = 0.02, 0.06
"""Between these landmark errors, a face's size goes from steady to as unsteady as that."""
_SIZE_GAIN = 0.1
"""The learnt size is a running mean over about ten frames."""
_SIZE_TRUSTED_S = 1.5
"""If depth has disagreed with the learnt size for this long, it is the size that was wrong."""


class Measurement(NamedTuple):
    """A refined observation, and whose it is."""

    track_id: int | None
    """None for a newcomer."""
    observation: Observation
    shape: HeadShape
    """What is known of the head's shape, this frame included."""
    is_crowded: bool = False
    """Whether a clearer face touches this one, so that its position may be partly that one's."""


class Track(NamedTuple):
    """Times are in seconds."""

    id: int
    """A tracker's own number, which the merger replaces by the person's id."""
    stamp: float
    """The time that the filters' states are for."""
    position: State
    rotation: State
    head_size: float
    """Relative to the mean head: 1 until depth has measured it."""
    shape: HeadShape
    look: Look
    trail: Trail
    """Of the head's centre."""
    last: Observation
    """The latest one, in the frame of the camera that made it."""
    is_visible: bool
    """Whether the latest frame that the tracker took in showed it."""
    is_confirmed: bool
    """Until it is, the track is not reported, and ends with the first frame that doubts it."""
    born_at: float
    seen_at: float
    clear_at: float
    """When it last had an observation that was not doubtful."""
    sized_at: float
    """When depth last measured its size."""

    @classmethod
    def start(
        cls, track_id: int, first: Measurement, world_from_camera: Transform, stamp: float
    ) -> "Track":
        """A newcomer's track."""
        seen = first.observation
        point = world_from_camera.apply_to(seen.position)
        return cls(
            track_id,
            stamp,
            POSITION.start(point, extra_noise=_misread_range(seen, world_from_camera)),
            ROTATION.start(world_from_camera.apply_to(seen.rotation)),
            seen.head_size,
            first.shape,
            seen.appearance,
            ((stamp, world_from_camera.apply(seen.pose.apply(HEAD_CENTRE_M))),),
            seen,
            is_visible=True,
            is_confirmed=seen.is_certain,
            born_at=stamp,
            seen_at=stamp,
            clear_at=stamp,
            sized_at=stamp if seen.has_depth else -math.inf,
        )

    def predicted(self, stamp: float) -> "Track":
        """The track at another time, had nothing been seen. One that is lost stays where it was."""
        earliest, latest = self.seen_at - PREDICTABLE_S, self.seen_at + PREDICTABLE_S
        seconds = min(max(stamp, earliest), latest) - min(self.stamp, latest)
        return self._replace(
            stamp=stamp,
            position=POSITION.predict(self.position, seconds),
            rotation=ROTATION.predict(self.rotation, seconds),
        )

    def updated(self, new: Measurement, world_from_camera: Transform) -> "Track":
        """The track after a measurement at its own time."""
        seen, trail = new.observation, self.trail
        head_size, sized_at = self.head_size, self.sized_at
        point = world_from_camera.apply_to(seen.position)
        share = SURFACE_NOISE_SHARE if Source.SURFACE in seen.sources else None
        if new.is_crowded:
            position = POSITION.update(self.position, point, extra_noise=_CROWDED_M2)
        elif not seen.has_depth:
            lost_face = self.last.face and not seen.face  # The other network has its own errors.
            misread = point.covariance if lost_face else _misread_range(seen, world_from_camera)
            position = POSITION.update(self.position, point, share, misread)
        elif not self.is_sized:
            position = POSITION.start(point, self.position.velocity)
            head_size, sized_at, trail = seen.head_size, self.stamp, ()
        else:
            position = POSITION.update(self.position, point, share)
            head_size += _SIZE_GAIN * (seen.head_size - head_size)
            sized_at = self.stamp
        turn = world_from_camera.apply_to(seen.rotation)
        return Track(
            self.id,
            self.stamp,
            position,
            ROTATION.update(self.rotation, turn, share),
            head_size,
            new.shape,
            joined(self.look, seen.appearance, _LOOK_FRAMES),
            extended(trail, self.stamp, point.value + turn.value.dot(HEAD_CENTRE_M)),
            seen,
            is_visible=True,
            is_confirmed=self.is_confirmed_by(seen),
            born_at=self.born_at,
            seen_at=self.stamp,
            clear_at=self.clear_at if seen.is_doubtful else self.stamp,
            sized_at=sized_at,
        )

    def is_confirmed_by(self, seen: Observation) -> bool:
        """Whether it is to be reported once it has taken in this observation."""
        has_lasted = self.stamp - self.born_at > _TRIAL_S and not seen.is_doubtful
        return self.is_confirmed or seen.is_certain or has_lasted

    def missed(self) -> "Track":
        """The track after a frame that did not show it. It goes on as its trail has gone."""
        if not self.is_visible:
            return self
        _, covariance = self.position.estimate
        centre_m, velocity = course(self.trail, CHANGING_SHARE * covariance)
        shift_m = centre_m + velocity * (self.stamp - self.seen_at) - self.centre_m
        position = self.position._replace(value=self.position.value + shift_m, velocity=velocity)
        return self._replace(position=position, is_visible=False, shape=self.shape.without_fit())

    @property
    def centre_m(self) -> Array:
        """The middle of the head. Unlike the sellion, it stays put if the rotation is misread."""
        return self.position.value + self.rotation.value.dot(HEAD_CENTRE_M)

    @property
    def is_lost(self) -> bool:
        """Whether it has been out of sight for so long that its motion says little."""
        return self.stamp - self.seen_at > PREDICTABLE_S

    @property
    def is_sized(self) -> bool:
        """Whether depth has measured `head_size` lately."""
        return self.seen_at - self.sized_at < _SIZE_TRUSTED_S

    @property
    def shows_face(self) -> bool:
        """Whether its face was in view when it was last seen, and that is not long ago."""
        return (
            Source.FACE_HIDDEN not in self.last.sources
            and self.stamp - self.seen_at <= FACE_GRACE_S
        )

    def pose(self, camera_from_world: Transform) -> Transform:
        """`camera_from_head`, as predicted or filtered."""
        return camera_from_world.after(Transform(self.rotation.value, self.position.value))

    def head(self, camera_from_world: Transform) -> Head:
        """The filtered head in the camera's frame."""
        position = camera_from_world.apply_to(self.position.estimate)
        rotation = camera_from_world.apply_to(self.rotation.estimate)
        return to_head(self.id, self.last, position, rotation)


def _misread_range(seen: Observation, world_from_camera: Transform) -> Array | None:
    """The noise (3, 3) of a range from the size of a head whose face is not plain to see."""
    share = _FACELESS_SIZE_SHARE
    if seen.face:
        share *= (seen.face.landmark_error - _PLAIN_FACE) / (_VAGUE_FACE - _PLAIN_FACE)
    if seen.has_depth or share <= 0:
        return None
    along_m = min(share, _FACELESS_SIZE_SHARE) * world_from_camera.rotation.dot(seen.position.value)
    return along_m * along_m[:, None]


def to_head(head_id: int, seen: Observation, position: Estimate, rotation: Estimate) -> Head:
    """What users get of an observation, at its own pose or a filtered one."""
    belief, rotation_covariance = fisher.from_covariance(*rotation)
    covariance = np.zeros((6, 6))
    covariance[:3, :3], covariance[3:, 3:] = position.covariance, rotation_covariance
    if seen.cross_covariance is not None:
        # Only the bias's part, which no filter shrinks. Making it symmetric halves it.
        covariance[:3, 3:] = 2 * (1 - SURFACE_NOISE_SHARE) * seen.cross_covariance
    return Head(
        id=head_id,
        position=position.value,
        rotation=rotation.value,
        fisher=belief,
        covariance=(covariance + covariance.T) / 2,
        box=seen.outline.box,
        landmarks=seen.outline.landmarks,
        confidence=seen.confidence,
        sources=seen.sources,
    )
