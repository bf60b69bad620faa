"""The range of a head whose pose colour has given: each visible point of it votes for one.

So a hole at the nose bridge, glasses or a hand cannot decide it alone.
"""

import math
from typing import NamedTuple

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.depth.offsets import RANGE_BIAS_PER_M2
from mfdnet_ros.perception.depth.refusals import LEAST_SUPPORT, explain_readings, is_head_sized
from mfdnet_ros.perception.depth.relief import Relief, depth_around, relief_of
from mfdnet_ros.perception.depth.voters import Voters
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.mean_face import HEAD_CENTRE_M

_SEARCHED_SIZES = np.array([0.3, 3.0])
"""Unaligned depth is registered wherever heads of these sizes would be, to see pictures too."""
_PAST_CENTRE_M = 0.015
"""Points further than this behind the head's centre are hidden, whichever way they face."""
_RIVAL_SUPPORT = 0.3
"""Of the best layer's votes, the share that a farther one needs to be taken instead."""
_HEAD_DEPTH_M = 0.1
"""What is behind a head is at least this far behind its face."""
_BLEED_SHARE, _BLEED_REACH_M = 0.3, 0.15
"""Sensors smear what is before a face into it. The range's standard deviation grows by this share
of the votes' mean lead over the face, of which each counts up to the reach."""
_SMEARED_SHARE, _SMEAR_ERROR = 0.35, 0.4
"""With this share of the votes behind it, a layer is not the head. That is then at the far end of
the slope, to within this share of its length."""
_STRAY_SHARE = 0.03
"""Of the votes, the farthest that may be strays. Under a large hand, few more reach the face."""
_CHANCE_OF_HAND = 0.15
"""From this chance that a layer is a hand's, no surface is fitted to it."""
_SHAPED_SCATTER_M = 0.004
"""Votes that agree better than this follow a face's relief, so they are of no picture."""


class Range(NamedTuple):
    """What depth says of the sellion's z."""

    z_m: float
    variance_m2: float
    relief: Relief
    hidden_share: float
    """Of the part about the sellion, or of a whole head, the share that something stands before."""


def range_of_sellion(
    guess_m: Array, rotation: Array, voters: Voters, frame: Frame, check_relief: bool
) -> Range | str:
    """From the sellion (3,) of a head of the mean size, and its rotation.

    Where there is no z, a notice says why, or is empty.
    """
    sight = guess_m.dot(rotation) / math.hypot(*guess_m)
    # In profile, the far eye's hollow faces the camera too, but from behind the nose.
    visible = (voters.normals.dot(sight) < -voters.least_cosine) & (
        voters.points_m.dot(sight) < HEAD_CENTRE_M.dot(sight) + _PAST_CENTRE_M
    )
    offsets = voters.points_m[visible] @ rotation.T
    if not len(offsets):
        return ""
    nearest, farthest = _SEARCHED_SIZES * guess_m[2]
    head_m = guess_m + offsets
    readings = frame.depth_m(frame.camera.project(head_m), (nearest, farthest))
    votes, weights = readings - offsets[:, 2], voters.weights[visible]
    needed = max(LEAST_SUPPORT * len(votes), 4)
    plausible = is_head_sized(votes / guess_m[2], frame)
    if np.count_nonzero(plausible) < needed:
        return explain_readings(head_m, readings, guess_m[2], frame)

    votes, weights = votes[plausible], weights[plausible]
    thickness = voters.thickness_m + 2 * RANGE_BIAS_PER_M2 * guess_m[2] ** 2
    ordered = np.sort(votes)
    if ordered[-int(needed)] - ordered[int(needed) - 1] > _HEAD_DEPTH_M:
        ordered = _before_wall(ordered, needed, head_m, frame)
    support = ordered.searchsorted(ordered + thickness) - np.arange(len(ordered))
    if (most := int(support.max())) < needed:
        return ""
    # Whatever hides part of a head is nearer than it, so take the farthest well-supported layer.
    z = ordered[support >= max(_RIVAL_SUPPORT * most, needed)][-1] + thickness / 2
    for _ in range(3):
        near = weights * np.exp(np.square(votes - z) * (-2 / thickness**2))
        total = float(near.sum())
        z = float(near @ votes) / total
    scatter = float(near @ np.square(votes - z)) / total
    variance = voters.shape_m**2 + (RANGE_BIAS_PER_M2 * z**2) ** 2
    variance += scatter * len(voters.weights) / most / 20
    hidden_share = 0.0
    if ordered[0] < z - thickness / 2:
        nearness = weights**3
        hidden_share = float(nearness.dot(votes < z - thickness) / nearness.sum())
        leads = np.minimum(np.maximum(z - thickness / 2 - votes, 0), _BLEED_REACH_M)
        variance += (_BLEED_SHARE * float(leads.sum()) / len(leads)) ** 2

    is_constant = (
        readings[0] == readings[-1] == np.fmin.reduce(readings) == np.fmax.reduce(readings)
    )
    relief = Relief.SHAPED
    if is_constant or (check_relief and scatter > _SHAPED_SCATTER_M**2):
        relief = relief_of(head_m, readings, frame)
    return _allowing_for_smear(Range(z, variance, relief, hidden_share), ordered, thickness)


def _before_wall(ordered_m: Array, needed: float, head_m: Array, frame: Frame) -> Array:
    """Without the votes for what is behind the head, if enough are left.

    Those come where depth is out of line or late. Unlike a head, a wall goes on all around.
    """
    around = depth_around(head_m.mean(0), float(ordered_m[-1]), frame)
    wall_m = np.sort(np.nan_to_num(around, nan=np.inf))[len(around) // 2]
    count = ordered_m.searchsorted(wall_m - _HEAD_DEPTH_M)
    return ordered_m[:count] if count >= needed else ordered_m


def _allowing_for_smear(layer: Range, ordered_m: Array, thickness_m: float) -> Range:
    """A stereo camera joins a hand and the face behind it by a slope, on which the face is no
    layer. So the more votes lie behind the one found, the likelier it is the hand's."""
    behind = 1 - int(ordered_m.searchsorted(layer.z_m + thickness_m)) / len(ordered_m)
    chance = min((behind - LEAST_SUPPORT) / (_SMEARED_SHARE - LEAST_SUPPORT), 1.0)
    if chance <= 0 or layer.relief is Relief.FLAT:
        return layer
    gap_m, reach_m = (
        ordered_m[-1 - int(share * len(ordered_m))] - layer.z_m
        for share in (LEAST_SUPPORT, _STRAY_SHARE)
    )
    variance = chance * (1 - chance + _SMEAR_ERROR**2) * reach_m**2
    relief = layer.relief if chance < _CHANCE_OF_HAND else Relief.UNKNOWN
    hidden_share = max(layer.hidden_share, chance)
    return Range(layer.z_m + chance * gap_m, layer.variance_m2 + variance, relief, hidden_share)
