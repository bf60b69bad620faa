"""One track from the tracks that several cameras have of one person, all at one time."""

from collections.abc import Sequence

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.tracking.filters import POSITION, RATE, ROTATION, Filter, State
from mfdnet_ros.perception.tracking.track import Track

_CORRELATION = 0.5
"""Between two cameras' errors. Part of each comes from the person's own shape."""
_CONTRADICTION_CHI2 = 25.0
"""A view that differs from the surest by more has failed, as when it takes hair for a face."""


def combined(person: int, tracks: Sequence[Track]) -> Track:
    """The first gives all but the pose, such as the box."""
    if len(tracks) == 1:
        return tracks[0]._replace(id=person)
    return tracks[0]._replace(
        id=person,
        position=fused(POSITION, [track.position for track in tracks]),
        rotation=fused(ROTATION, [track.rotation for track in tracks]),
        last=tracks[0].last._replace(cross_covariance=None),
        seen_at=max(track.seen_at for track in tracks),
    )


def fused(space: Filter, states: Sequence[State]) -> State:
    """The mean by precision. Its covariance allows for errors that the states share."""
    surest = min(states, key=lambda state: state.estimate.covariance.trace())
    states = [s for s in states if disagreement(space, s, surest) < _CONTRADICTION_CHI2]
    steps = np.array([space.minus(state.value, surest.value) for state in states])
    covariances = np.array([state.estimate.covariance for state in states])
    precisions = np.linalg.inv(covariances)
    independent = np.linalg.inv(precisions.sum(0))
    weights = independent @ precisions
    shared = (weights @ _square_roots(covariances)).sum(0)
    return State(
        space.plus(surest.value, np.einsum("nij,nj->i", weights, steps)),
        np.einsum("nij,nj->i", weights, [state.velocity for state in states]),
        RATE @ surest.covariance @ RATE,
        (1 - _CORRELATION) * independent + _CORRELATION * shared @ shared.T,
    )


def disagreement(space: Filter, first: State, second: State, slack: float = 0.0) -> float:
    """The squared Mahalanobis distance of two states, with `slack` more standard deviation."""
    gap = space.minus(first.value, second.value)
    spread = first.estimate.covariance + second.estimate.covariance + slack**2 * np.eye(3)
    return float(gap @ np.linalg.solve(spread, gap))


def _square_roots(covariances: Array) -> Array:
    variances, axes = np.linalg.eigh(covariances)
    return axes * np.sqrt(variances)[:, None] @ axes.swapaxes(1, 2)
