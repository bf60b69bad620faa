"""The stage that keeps a track's keyframe, and sharpens its rotation from behind."""

from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.handover import turned_away_deg
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.odometry.reckoning import Keyframe
from mfdnet_ros.perception.odometry.snapshot import Snapshot
from mfdnet_ros.perception.tracking.track import Measurement, Track

_PREPARED_DEG, _FOLLOWED_DEG = 60.0, 85.0
"""A face that is turned this far away gets a keyframe, and is followed from it."""


def follow_surface(
    frame: Frame, track: Track | None, new: Measurement, with_depth: bool
) -> Measurement:
    """The measurement with its keyframe, and with the rotation that this leads to."""
    seen = new.observation
    away_deg = turned_away_deg(seen.rotation.value, seen.position.value / frame.lens_to_camera)
    if track is None or new.is_crowded or away_deg < _PREPARED_DEG:
        return _keeping(new, None)
    key = track.shape.keyframe if track.is_visible else None
    reading, stamp = frame.world_from_camera.apply_to(seen.rotation), track.stamp
    is_followed = seen.face is None or away_deg > _FOLLOWED_DEG
    if key and not is_followed and not key.is_spent_by(stamp, reading.value):
        return _keeping(new, key)
    if not (snapshot := Snapshot.take(frame, seen, with_depth)):
        return _keeping(new, None)
    if not (
        key
        and is_followed
        and (now := key.advanced(snapshot, stamp, track.rotation.value, reading))
    ):
        return _keeping(new, Keyframe.start(snapshot, stamp, reading))
    seen = seen.turned_to(frame.camera_from_world.apply_to(now.estimate(reading)))
    seen = seen._replace(sources=seen.sources | Source.ODOMETRY, cross_covariance=None)
    is_spent = key.is_spent_by(stamp, now.rotation)
    return _keeping(new._replace(observation=seen), now if is_spent else key)


def _keeping(new: Measurement, key: Keyframe | None) -> Measurement:
    if new.shape.keyframe is key:
        return new
    return new._replace(shape=new.shape._replace(keyframe=key))
