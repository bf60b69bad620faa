"""Deciding which observation belongs to which track.

Observations are anonymous, even those cut where a track expected its face: after a crossing, that
face may be another's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.perception.boxes import shared_area
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.outline import HEAD_WIDTH_M
from mfdnet_ros.perception.tracking.assignment import cheapest
from mfdnet_ros.perception.tracking.looks import SURELY_ALIKE, likeness
from mfdnet_ros.perception.tracking.track import CHANGING_SHARE, Track
from mfdnet_ros.perception.tracking.whereabouts import WALKING_M_PER_S

_GATE_CHI2 = 30.0
"""A pair that costs more is no match. It is wide, because people's motion has heavy tails."""
_HIDDEN_CHI2 = 8.0
"""Added for a track that the last frame did not show: whoever appears near it may be another."""
_SUDDEN_MOVE_M2 = 0.04**2 * np.eye(3)
"""What a head may move between two frames beyond its filter's prediction."""
_FAR_BESIDE_M = 0.3
"""A track this far beside an observation's ray, beyond its own uncertainty, is outside the gate."""

_SURELY_OTHER = -3.0
"""Below this likeness, someone who appears where a hidden person was expected is somebody else."""
_RANGE_RATIO = 1.4
"""Two ranges that are read from one head's size differ by less."""

_SIZE_TOLERANCE = 0.2
"""The share by which depth may give a known head another size: three times the usual error."""
_STEADY_RANGE_M = 0.04
"""A head's range changes by less than this in a frame, and a hand before it is further off."""
_HAND_LEAD_M = 0.07
"""Far away a hand changes a head's size too little to tell, but no head leaps this much nearer."""

_CLEARER = 1.25
"""The factor by which a neighbour's landmarks must be surer for it to be the one in front."""
_HEAD_BEYOND_FACE = 0.1
"""Hair and ears reach past a face's box by this share of it."""


class Match(NamedTuple):
    """An observation, and the track that it continues."""

    track: Track | None
    """None for a newcomer."""
    observation: Observation
    is_crowded: bool = False
    """Whether a clearer face touches this one, so that the network may have mixed the two."""


def associate(
    tracks: Sequence[Track],
    observations: Sequence[Observation],
    world_from_camera: Transform = IDENTITY,
    guesses: Sequence[Observation] = (),
) -> list[Match]:
    """Pair observations with predicted tracks, by motion and look, at the least total cost.

    `guesses` may not be heads at all. They only continue the tracks that are left, and only those
    that they look like.

    What fits no track is a newcomer if it may start one. But a crowded face is left out if there
    are tracks enough for everyone, because it is then more likely a half-hidden person.
    """
    if len(tracks) == len(observations) == 1:  # The usual case needs no table.
        (track,), (seen,) = tracks, observations
        if _cost(track, seen, world_from_camera) < _GATE_CHI2:
            return [Match(track, _as_seen_of(track, seen, world_from_camera))]
    costs = _costs(tracks, observations, world_from_camera)
    owners = {row: tracks[column] for row, column in cheapest(costs, _GATE_CHI2)}
    matches, are_tracks_enough = [], len(tracks) >= len(observations)
    for row, seen in enumerate(observations):
        is_crowded = _is_crowded(seen, observations)
        if owner := owners.get(row):
            matches.append(Match(owner, _as_seen_of(owner, seen, world_from_camera), is_crowded))
        elif seen.may_start and not (is_crowded and are_tracks_enough):
            matches.append(Match(None, seen, is_crowded))
    taken = {track.id for track in owners.values()}
    left = [track for track in tracks if track.id not in taken and track.is_confirmed]
    if guesses and left:
        for row, column in cheapest(_costs(left, guesses, world_from_camera), _GATE_CHI2):
            track, seen = left[column], _as_seen_of(left[column], guesses[row], world_from_camera)
            if _is_likest(track, seen, observations):
                matches.append(Match(track, seen, _is_crowded(seen, observations)))
    return matches


def unexplained(
    tracks: Sequence[Track], observations: Sequence[Observation], world_from_camera: Transform
) -> list[Track]:
    """The tracks that none of the observations could belong to."""
    costs = _costs(tracks, observations, world_from_camera)
    is_far = (costs >= _GATE_CHI2).all(0)
    return [track for track, far in zip(tracks, is_far, strict=True) if far]


def _is_likest(track: Track, guess: Observation, others: Sequence[Observation]) -> bool:
    """Whether a guess looks like a track, and more so than any head that it touches.

    A raised hand has its owner's clothes beneath it too.
    """
    box = guess.outline.head_box
    beside = (each for each in others if shared_area(box, each.outline.head_box, _HEAD_BEYOND_FACE))
    rivals = (likeness(track.look, each.appearance) for each in beside)
    return likeness(track.look, guess.appearance) > max([SURELY_ALIKE, *rivals])


def _as_seen_of(track: Track, seen: Observation, world_from_camera: Transform) -> Observation:
    """What an observation says if it is of this head, whose size depth may have shown.

    Depth that jumps, and gives the head another size, belongs to something in front of it.
    """
    if not seen.has_depth:
        return seen if track.head_size == 1 else seen.placed_by_size(track.head_size)
    other_size = abs(seen.head_size / track.head_size - 1) > _SIZE_TOLERANCE
    jumped = abs(seen.position.value[2] - track.last.position.value[2]) > _STEADY_RANGE_M
    is_before = other_size and (jumped or not track.last.has_depth)
    if track.is_sized and (is_before or _leaps_nearer(track, seen, world_from_camera)):
        return seen.placed_by_size(track.head_size)
    return seen


def _leaps_nearer(track: Track, seen: Observation, world_from_camera: Transform) -> bool:
    """Whether depth is much nearer than predicted, while the head looks hardly any larger."""
    expected_m = math.dist(track.position.value, world_from_camera.translation_m)
    lead_m = expected_m - math.hypot(*seen.position.value)
    if lead_m < _HAND_LEAD_M:
        return False
    spread_m = math.sqrt(track.position.noise_covariance.trace() / 3)
    by_size_m = track.head_size * math.hypot(*seen.position_by_size.value)
    return lead_m > _HAND_LEAD_M + 2 * spread_m and expected_m - by_size_m < lead_m / 2


def _costs(
    tracks: Sequence[Track], observations: Sequence[Observation], world_from_camera: Transform
) -> Array:
    """A row for each observation, with no cost above the gate's."""
    costs = np.full((len(observations), len(tracks)), _GATE_CHI2)
    for row, column in _near_pairs(tracks, observations, world_from_camera):
        cost = _cost(tracks[column], observations[row], world_from_camera)
        costs[row, column] = min(cost, _GATE_CHI2)
    return costs


def _near_pairs(
    tracks: Sequence[Track], observations: Sequence[Observation], world_from_camera: Transform
) -> list[list[int]]:
    """The observations and tracks, by index, whose cost is worth working out."""
    if (pairs := len(tracks) * len(observations)) <= 1:
        return [[0, 0]] * pairs
    rays = np.array([seen.position.value for seen in observations])[:, None]
    points = world_from_camera.inverse().apply(np.array([t.position.value for t in tracks]))
    beside_m = np.linalg.norm(np.cross(rays, points), axis=2) / np.linalg.norm(rays, axis=2)
    variances = np.array([track.position.noise_covariance.trace() for track in tracks])
    return np.argwhere(beside_m < _FAR_BESIDE_M + np.sqrt(_GATE_CHI2 * variances)).tolist()


def _cost(track: Track, seen: Observation, world_from_camera: Transform) -> float:
    """Twice the negative log-likelihood of a match, counted from that of a perfect one."""
    is_hidden = not track.is_visible
    if is_hidden and _is_out_of_reach(track, seen):
        return _GATE_CHI2
    alike = likeness(track.look, seen.appearance)
    # What only a crop has followed here is mostly the head of a track that is in sight.
    if is_hidden and alike < (_SURELY_OTHER if seen.may_start else SURELY_ALIKE):
        return _GATE_CHI2
    # A head in sight hardly ever leaps, so its look must vouch for that. A hidden one may have.
    is_unvouched = alike < (0 if is_hidden or seen.appearance is None else SURELY_ALIKE)
    if is_unvouched and _leaps_aside(track, seen, world_from_camera):
        return _GATE_CHI2
    point, covariance = world_from_camera.apply_to(
        _as_seen_of(track, seen, world_from_camera).position
    )
    least = CHANGING_SHARE * covariance + _SUDDEN_MOVE_M2
    spread = least + track.position.noise_covariance
    if seen.has_depth and not track.is_sized:
        spread = spread + track.position.estimate.covariance
    doubt = _HIDDEN_CHI2 if is_hidden else 0.0
    to_centre_m = world_from_camera.rotation.dot(seen.rotation.value.dot(HEAD_CENTRE_M))
    gap = point + to_centre_m - track.centre_m
    log_volume = math.log(cv2.determinant(spread) / cv2.determinant(least))
    return float(gap.dot(cv2.invert(spread)[1]).dot(gap)) + log_volume - 2 * alike + doubt


def _leaps_aside(track: Track, seen: Observation, world_from_camera: Transform) -> bool:
    """Whether the track is a head's width off the observation's ray, however vague the lens is."""
    ray = world_from_camera.rotation.dot(seen.pose.apply(HEAD_CENTRE_M))
    expected_m = track.centre_m - world_from_camera.translation_m
    return math.hypot(*np.cross(ray, expected_m)) > HEAD_WIDTH_M * math.hypot(*ray)


def _is_out_of_reach(track: Track, seen: Observation) -> bool:
    """Whether the range has changed more than one person's can, however vague both ranges are."""
    near_m, far_m = sorted(each.position_by_size.value[2] for each in (seen, track.last))
    return far_m > _RANGE_RATIO * near_m + WALKING_M_PER_S * (track.stamp - track.seen_at)


def _is_crowded(seen: Observation, others: Sequence[Observation]) -> bool:
    return seen.face is not None and any(
        other is not seen
        and other.face is not None
        and seen.face.landmark_error > _CLEARER * other.face.landmark_error
        and shared_area(seen.outline.box, other.outline.box, _HEAD_BEYOND_FACE)
        for other in others
    )
