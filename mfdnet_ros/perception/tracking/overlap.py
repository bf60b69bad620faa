"""Which tracks of different cameras show one head, judged by how well they have agreed lately.

Without depth, each position is a needle along its camera's ray. Two such agree where the rays meet.
"""

import math
from collections.abc import Sequence

import numpy as np

from mfdnet_ros.perception.tracking.assignment import cheapest
from mfdnet_ros.perception.tracking.combining import disagreement
from mfdnet_ros.perception.tracking.filters import ROTATION
from mfdnet_ros.perception.tracking.looks import likeness
from mfdnet_ros.perception.tracking.passage import Group, Passage
from mfdnet_ros.perception.tracking.track import Track
from mfdnet_ros.perception.tracking.whereabouts import density

_SLACK_M, _SLACK_RAD = 0.05, 0.4
"""What two cameras that are not triggered together may differ by, beyond their covariances."""
_HEADS_PER_M3 = 0.3
"""How densely other heads lie where people stand, which is how often two agree by chance."""
_MEMORY_S = 0.3
"""Agreement is averaged over this long, so that one misread frame parts nobody."""

# Logs of the odds of one head against two.
_LEAST_BY_PLACE = -12.0
_BY_ROTATION = (-1.0, 1.5)
"""The least and the most. A head can be read back to front."""
_BY_LOOK = (-2.0, 4.0)
"""The same. Two cameras may differ in their colours."""
_BY_ID = 3.0
"""For two that already share an id."""

Agreements = dict[tuple[int, int], tuple[float, float]]
"""By the numbers of two tracks: a stamp, and their mean agreement up to then."""


class Overlap:
    """Remembers each pair's agreement for as long as both are in sight."""

    def __init__(self) -> None:
        self._agreements: Agreements = {}

    def groups(self, views: Sequence[Sequence[Passage]]) -> list[Group]:
        """From each camera's open passages. A group keeps the order of the cameras."""
        before, self._agreements = self._agreements, {}
        groups = [[passage] for passage in views[0]]
        for passages in views[1:]:
            costs = np.zeros((len(passages), len(groups)))
            for row, column in np.ndindex(costs.shape):
                odds = [self._odds(passages[row], other, before) for other in groups[column]]
                costs[row, column] = min(-sum(odds) / len(odds), 0)
            pairs = dict(cheapest(costs, 0.0))
            for row, passage in enumerate(passages):
                if row in pairs:
                    groups[pairs[row]].append(passage)
                else:
                    groups.append([passage])
        return groups

    def _odds(self, first: Passage, second: Passage, before: Agreements) -> float:
        key, stamp = (first.track.id, second.track.id), min(first.track.stamp, second.track.stamp)
        now = _agreement(first.track.predicted(stamp), second.track.predicted(stamp))
        then, earlier = before.get(key, (stamp, now))
        mean = now + (earlier - now) * math.exp(-abs(stamp - then) / _MEMORY_S)
        self._agreements[key] = stamp, mean
        alike = min(max(likeness(first.track.look, second.track.look), _BY_LOOK[0]), _BY_LOOK[1])
        return mean + alike + _BY_ID * (first.person is not None and first.person == second.person)


def _agreement(first: Track, second: Track) -> float:
    """The log of the odds that two tracks at one time are of one head, from their poses."""
    spread = first.position.estimate.covariance + second.position.estimate.covariance
    placed = density(first.centre_m - second.centre_m, spread + _SLACK_M**2 * np.eye(3))
    turned = disagreement(ROTATION, first.rotation, second.rotation, _SLACK_RAD)
    by_place = max(math.log(placed / _HEADS_PER_M3), _LEAST_BY_PLACE)
    return by_place + max(_BY_ROTATION[1] - turned / 2, _BY_ROTATION[0])
