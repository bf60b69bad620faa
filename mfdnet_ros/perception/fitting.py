"""Fitting the surface to one matched head: where to start, and what to leave out."""

import math

import numpy as np
from scipy.linalg import block_diag

from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.depth.covering import (
    MASK_SIGMAS,
    SUSPECTED_MASK_SIGMAS,
    Covering,
    covering_at,
)
from mfdnet_ros.perception.depth.readings import UnalignedDepth
from mfdnet_ros.perception.depth.surface_fit import SurfaceFit, fit_from_last, fit_from_rough_pose
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.fusion import Evidence, contradict, fuse
from mfdnet_ros.perception.measuring import known_shape, measure, own_evidence, surface_evidence
from mfdnet_ros.perception.networks.depth_task import DepthResult
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.tracking.association import Match
from mfdnet_ros.perception.tracking.track import Measurement, Track

_BARE_LANDMARK_ERROR = 0.03
"""In half crops. MFDNet is vaguer than this of four masked faces in five, and few bare ones."""
_GUESSED_SELLION_M, _KEPT_BY_JAW = 0.01, 0.5
"""Behind a headset: the standard deviation of colour's sellion, and the share of colour's
covariance that is added to the fit's."""
_OUT_OF_REACH_M = 0.02
"""If M²DL finds the sellion this far from colour's, depth is out of line: the fit starts there."""
_SHARED_GUESS = 0.4
"""From behind, both networks guess that the head follows the shoulders, and err alike. So each
one's covariance grows by this share, at which the fused region holds on rendered people."""
_FITS_PER_COVERING_CHECK = 6
"""A fit that is carried on looks this often for a covering that was put on or taken off."""


def continued_fit(frame: Frame, depth: UnalignedDepth, match: Match) -> SurfaceFit | None:
    """The last frame's fit, carried on, if colour agrees. It outweighs a doubt about the size."""
    track, seen = match.track, match.observation
    if not (track and (last := track.shape.last_fit)):
        return None
    is_due = track.shape.fits % _FITS_PER_COVERING_CHECK == 0
    if is_due and covering_of(frame, match) is not last.covering:
        return None
    fit = fit_from_track(frame, depth, track)
    if not fit or fit.mask_sigmas > _mask_sigmas(match):
        return None
    return None if contradict(own_evidence(seen), surface_evidence(fit)) else fit


def covering_of(frame: Frame, match: Match) -> Covering:
    """A covering misleads colour too, so it is sought where the last fit leads, if there is one."""
    track, seen = match.track, match.observation
    pose = track.pose(frame.camera_from_world) if track and track.shape.last_fit else seen.pose
    return covering_at(frame, pose)


def _mask_sigmas(match: Match) -> float:
    """A face is suspected of a mask if it had one in the last frame, or its landmarks are vague."""
    face, last = match.observation.face, known_shape(match).last_fit
    is_vague = face is None or face.landmark_error > _BARE_LANDMARK_ERROR
    had_mask = last is not None and last.covering is Covering.MOUTH
    return SUSPECTED_MASK_SIGMAS if is_vague or had_mask else MASK_SIGMAS


def fit_from_track(frame: Frame, depth: UnalignedDepth, track: Track) -> SurfaceFit | None:
    shape = track.shape
    if shape.last_fit is None:
        return None
    start = track.pose(frame.camera_from_world).after(shape.head_from_fit)
    return fit_from_last(depth, start, shape.belief, shape.last_fit)


def measure_with_depth(
    frame: Frame,
    depth: UnalignedDepth,
    match: Match,
    fit: SurfaceFit | None,
    covering: Covering,
    result: DepthResult | None,
) -> Measurement:
    """From colour, M²DL's result if it ran, and the fit that was carried on or else a new one."""
    seen = match.observation
    if result and not (fit or seen.face):
        return measure(frame, match, evidence_from_behind(seen, result))
    evidence = [own_evidence(seen)]
    # When M²DL is vaguer than colour, it mostly repeats a prior that colour has as well.
    if result and result.evidence.variance_rad2 < evidence[0].variance_rad2:
        evidence.append(result.evidence)
    if not fit and seen.has_relief:
        start_m = seen.position.value
        if result and math.dist(result.sellion_m, start_m) > _OUT_OF_REACH_M:
            start_m = result.sellion_m
        start = Transform(fuse(evidence).rotation.value, start_m)
        belief, sigmas = known_shape(match).belief, _mask_sigmas(match)
        fit = fit_from_rough_pose(depth, start, belief, seen.head_size, covering, sigmas)
    if fit and fit.covering is not Covering.NONE:  # M²DL has seen no mask, and tilts to meet one.
        evidence = evidence[:1]
    if covering is Covering.EYES:
        seen, fit = _behind_headset(seen, fit)
        match = match._replace(observation=seen)
    return measure(frame, match, evidence, fit)


def evidence_from_behind(seen: Observation, result: DepthResult) -> list[Evidence]:
    """That of the whole-head network and of M²DL's task `any_side`, ready to be fused."""
    return [
        each._replace(rotation=each.rotation.widened(_SHARED_GUESS * each.rotation.covariance))
        for each in (own_evidence(seen), result.evidence)
    ]


def _behind_headset(
    seen: Observation, fit: SurfaceFit | None
) -> tuple[Observation, SurfaceFit | None]:
    """Colour can only guess the sellion, and a jaw alone is so round that its fit may settle near
    any start, and so keep colour's error."""
    guessed = _GUESSED_SELLION_M**2 * np.eye(3)
    seen = seen._replace(
        position=seen.position.widened(guessed),
        position_by_size=seen.position_by_size.widened(guessed),
    )
    kept = _KEPT_BY_JAW * block_diag(seen.position.covariance, seen.rotation.covariance)
    return seen, fit and fit._replace(covariance=fit.covariance + kept)
