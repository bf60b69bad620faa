"""One measurement from all that colour and depth say of a head."""

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.perception import focal_error
from mfdnet_ros.perception.depth.head_shape import HeadShape
from mfdnet_ros.perception.depth.offsets import Offsets
from mfdnet_ros.perception.depth.surface_fit import SurfaceFit
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.fusion import FROM_DEPTH, Evidence, fuse, position_given
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.tracking.association import Match
from mfdnet_ros.perception.tracking.filters import ROTATION
from mfdnet_ros.perception.tracking.track import Measurement, Track

_NOT_OF_ROTATION = Source.DEPTH | Source.FACE_SIZE | Source.FACE_HIDDEN
_AT_REST = np.zeros(6)
_COLOUR_SHARE = 0.6
"""A track that follows late depth is late to see a turn begin. So this share of the rate of turn
comes from colour's latest step, which is noisier."""


def measure(
    frame: Frame, match: Match, evidence: list[Evidence], fit: SurfaceFit | None = None
) -> Measurement:
    """Give an observation this evidence's fused rotation, and the position of a fit that agrees.

    What depth says is first widened by how late and how far out of line it may be.
    """
    track, seen, is_crowded = match
    shape, lens_error = known_shape(match).without_fit(), frame.camera.focal_error
    bearing = None
    if fit or seen.has_depth:
        velocity = _velocity(track, seen, frame)
        if fit and seen.sources not in FROM_DEPTH:
            bearing = _bearing(seen, lens_error)
            seconds = track.stamp - track.seen_at if track else 0.0
            offsets = shape.offsets.compared(
                fit.evidence, fit.covariance, bearing, seen.rotation, velocity, seconds
            )
            shape = shape._replace(offsets=offsets)
        seen, evidence, fit = _widened(seen, evidence, fit, shape.offsets, velocity, lens_error)
    if evidence:
        sources, rotation = fuse([*evidence, surface_evidence(fit)] if fit else evidence)
        seen = seen.turned_to(rotation)._replace(sources=sources | seen.sources & _NOT_OF_ROTATION)
        if fit and Source.SURFACE in sources:
            seen = _placed_by_fit(seen, fit, bearing, lens_error)
            shape = shape.with_fit(fit, seen.pose)
    # Without a camera, rotations are relative to the line of sight, wherever that lies.
    if lens_error and frame.calibrated:
        turn = focal_error.of_direction(seen.position.value, lens_error)
        seen = seen._replace(rotation=seen.rotation.widened(turn))
    return Measurement(track.id if track else None, seen, shape, is_crowded)


def known_shape(match: Match) -> HeadShape:
    """What has been learnt of the head before this frame."""
    return match.track.shape if match.track else HeadShape.of_stranger()


def own_evidence(seen: Observation) -> Evidence:
    """What an observation says of the rotation."""
    return Evidence(seen.sources & ~_NOT_OF_ROTATION, seen.rotation)


def surface_evidence(fit: SurfaceFit) -> Evidence:
    """What a fit says of the rotation."""
    return Evidence(Source.SURFACE, Estimate(fit.evidence.rotation, fit.covariance[3:, 3:]))


def _widened(
    seen: Observation,
    evidence: list[Evidence],
    fit: SurfaceFit | None,
    offsets: Offsets,
    velocity: Array,
    lens_error: float,
) -> tuple[Observation, list[Evidence], SurfaceFit | None]:
    """With the errors of the depth image as a whole added to each part that comes from it."""
    point = seen.position.value
    errors = offsets.covariance(point, velocity)
    if lens_error:
        errors[3:, 3:] += focal_error.of_direction(seen.rotation.value[:, 0], lens_error)
    if seen.has_depth:  # Only its range is from depth.
        along_ray = errors[2, 2] / point[2] ** 2 * point * point[:, None]
        seen = seen._replace(position=seen.position.widened(along_ray))
    evidence = [
        each._replace(rotation=each.rotation.widened(errors[3:, 3:]))
        if each.sources in FROM_DEPTH
        else each
        for each in evidence
    ]
    return seen, evidence, fit and fit._replace(covariance=fit.covariance + errors)


def _placed_by_fit(
    seen: Observation, fit: SurfaceFit, bearing: Estimate | None, lens_error: float
) -> Observation:
    position, cross = position_given(fit.evidence, fit.covariance, seen.rotation, bearing)
    if lens_error:
        position = position.widened(focal_error.of_position(position.value, lens_error, True))
    sources = seen.sources & ~Source.FACE_SIZE | Source.DEPTH
    return seen._replace(position=position, sources=sources, cross_covariance=cross)


def _bearing(seen: Observation, lens_error: float) -> Estimate:
    """Colour's own part in the position: its ray, with a range as uncertain as it is long.

    The range was read from the same depth image as the fit, and must not count twice. Nor does
    the focal length's error count here, because it moves colour and depth alike.
    """
    by_size, covariance = seen.position_by_size
    if lens_error:
        covariance = covariance - focal_error.of_position(by_size, lens_error, by_depth=False)
    point = seen.position.value
    return Estimate(point, covariance + point * point[:, None])


def _velocity(track: Track | None, seen: Observation, frame: Frame) -> Array:
    """(6,), in metres and radians a second, along the camera's axes."""
    if track is None or track.is_lost:
        return _AT_REST
    in_world = np.array([track.position.velocity, track.rotation.velocity])
    velocity = in_world.dot(frame.world_from_camera.rotation).ravel()
    before, seconds = track.shape.offsets.by_colour, track.stamp - track.seen_at
    if (
        track.shape.last_fit
        and before is not None
        and seconds
        and Source.MFDNET in (seen.sources & track.last.sources)
    ):
        by_colour = ROTATION.minus(seen.rotation.value, before) / seconds
        velocity[3:] += _COLOUR_SHARE * (by_colour - velocity[3:])
    return velocity
