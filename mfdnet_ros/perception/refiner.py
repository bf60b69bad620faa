"""From observations to measurements: M²DL and the surface fit, started from each track's shape."""

from collections.abc import Sequence
from pathlib import Path

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.transform import Estimate
from mfdnet_ros.inference.backend import Backend
from mfdnet_ros.inference.weights_file import WEIGHTS_FOLDER
from mfdnet_ros.perception.boxes import same_head
from mfdnet_ros.perception.depth.covering import (
    Covering,
)
from mfdnet_ros.perception.depth.readings import UnalignedDepth
from mfdnet_ros.perception.depth.surface_fit import SurfaceFit, fit_from_rough_pose
from mfdnet_ros.perception.fitting import (
    continued_fit,
    covering_of,
    evidence_from_behind,
    fit_from_track,
    measure_with_depth,
)
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.fusion import Evidence, contradict
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.measuring import measure, surface_evidence
from mfdnet_ros.perception.networks.crop_network import reframed
from mfdnet_ros.perception.networks.depth_task import DepthResult, infer_at_poses
from mfdnet_ros.perception.networks.m2dl import ANY_SIDE, SIZE, Task, grey_picture, task_file
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.odometry.following import follow_surface
from mfdnet_ros.perception.outline import outline_at
from mfdnet_ros.perception.settings import MODELS
from mfdnet_ros.perception.tracking.association import Match, unexplained
from mfdnet_ros.perception.tracking.track import Measurement, Track

_LEAST_PROBABILITY = 0.3
"""M²DL's probability of a head, for its rotation to count where colour sees a face."""
_FIT_SUFFICES_RAD2 = 0.07**2
"""Under this variance of the fit's rotation, M²DL would add nothing, and is not run."""

# With no face to vouch for it, depth must be surer: M²DL of the head, the fit in its support, and
# the fused rotation in its variance. Past that variance depth shows only a lump, and a fit wanders.
_PROBABILITY_TO_HOLD = 0.8
_SUPPORT_TO_HOLD = 0.45
_VARIANCE_TO_HOLD_RAD2 = 0.3**2


class Refiner:
    """The part of the estimator that `model` chooses. It remembers nothing."""

    def __init__(self, model: str, folder: Path, backend: Backend) -> None:
        if model not in MODELS:
            raise InputError(f"There is no model {model!r}. Choose from {', '.join(MODELS)}.")
        self._model = model
        names = {"fused": ["depth"], "mfdnet": [], "m2dl": ["color", "depth"]}[model]
        self.tasks = {name: Task(folder, name, backend) for name in names}
        if names:  # It learns from renders alone, so a folder of one's own seldom has it.
            home = folder if task_file(folder, ANY_SIDE).exists() else WEIGHTS_FOLDER
            self.tasks[ANY_SIDE] = Task(home, ANY_SIDE, backend)

    def refine(self, frame: Frame, matches: Sequence[Match]) -> list[Measurement]:
        """A measurement for each match, with its track's new shape."""
        measured = zip(matches, self._measure(frame, matches), strict=True)
        with_depth = self._model != "mfdnet"
        return [follow_surface(frame, match.track, new, with_depth) for match, new in measured]

    def _measure(self, frame: Frame, matches: Sequence[Match]) -> list[Measurement]:
        depth = frame.unaligned_depth
        if self._model == "m2dl":
            return self._by_m2dl(frame, matches)
        if self._model == "mfdnet" or depth is None:
            return [measure(frame, match, []) for match in matches]

        fits = [continued_fit(frame, depth, match) for match in matches]
        coverings = [
            fit.covering if fit else covering_of(frame, match)
            for match, fit in zip(matches, fits, strict=True)
        ]
        tasks = [
            _task_for(match.observation, fit, covering)
            for match, fit, covering in zip(matches, fits, coverings, strict=True)
        ]
        results = self._infer_depth(depth, matches, tasks)
        return [
            measure_with_depth(frame, depth, *each)
            for each in zip(matches, fits, coverings, results, strict=True)
        ]

    def hold(
        self, frame: Frame, tracks: Sequence[Track], observations: Sequence[Observation]
    ) -> list[Measurement]:
        """Follow by depth alone the heads that colour has just lost, as when the light goes out.

        `tracks` are predicted to this frame, and `observations` are what colour has found.
        """
        if len(observations) >= sum(track.is_visible for track in tracks):
            return []
        fitted = [track for track in tracks if track.shape.last_fit]
        if not (fitted and (depth := frame.unaligned_depth)):
            return []
        lost = unexplained(fitted, observations, frame.world_from_camera)
        poses = [track.pose(frame.camera_from_world) for track in lost]
        boxes, held = [seen.outline.head_box for seen in observations], []
        for track, result in zip(
            lost, infer_at_poses(self.tasks["depth"], depth, poses), strict=True
        ):
            if result and (new := _by_depth_alone(frame, depth, track, result)):
                box = new.observation.outline.head_box
                if not any(same_head(box, other) for other in boxes):
                    boxes.append(box)
                    held.append(new)
        return held

    def _by_m2dl(self, frame: Frame, matches: Sequence[Match]) -> list[Measurement]:
        """The rotation from M²DL's two tasks alone. MFDNet only frames the pictures."""
        evidence: list[list[Evidence]] = [[] for _ in matches]
        faces = {i: m.observation.face for i, m in enumerate(matches) if m.observation.face}
        crops = [reframed(face) for face in faces.values()]
        pictures = [grey_picture(crop.cut(frame.rgb, frame.lens, 2 * SIZE)) for crop in crops]
        in_colour = self.tasks["color"].infer(pictures, [crop.camera_from_crop for crop in crops])
        for index, colour in zip(faces, in_colour, strict=True):
            if colour:
                evidence[index].append(Evidence(Source.M2DL_COLOR, colour.rotation))
        if depth := frame.unaligned_depth:
            tasks = [_task_for(match.observation) for match in matches]
            results = self._infer_depth(depth, matches, tasks)
            for own, match, result in zip(evidence, matches, results, strict=True):
                if result:
                    seen = match.observation
                    own += [result.evidence] if seen.face else evidence_from_behind(seen, result)
        return [measure(frame, *each) for each in zip(matches, evidence, strict=True)]

    def _infer_depth(
        self, depth: UnalignedDepth, matches: Sequence[Match], tasks: Sequence[str | None]
    ) -> list[DepthResult | None]:
        """One batch for each task. None for a match without one, and where it sees no head."""
        results: list[DepthResult | None] = [None] * len(matches)
        for name in filter(None, set(tasks)):
            rows = [row for row, task in enumerate(tasks) if task == name]
            poses = [matches[row].observation.pose for row in rows]
            for row, result in zip(
                rows, infer_at_poses(self.tasks[name], depth, poses), strict=True
            ):
                if result and result.probability > _LEAST_PROBABILITY:
                    results[row] = result
        return results


def _task_for(
    seen: Observation, fit: SurfaceFit | None = None, covering: Covering = Covering.NONE
) -> str | None:
    """The task of M²DL that is worth running on a head's depth."""
    if not (fit or seen.face):
        return ANY_SIDE if seen.has_depth else None
    is_wanted = surface_evidence(fit).variance_rad2 > _FIT_SUFFICES_RAD2 if fit else seen.has_relief
    return "depth" if is_wanted and covering is Covering.NONE else None


def _by_depth_alone(
    frame: Frame, depth: UnalignedDepth, track: Track, result: DepthResult
) -> Measurement | None:
    """A track's measurement if M²DL and the fit both see its head clearly, and agree."""

    def holds(fit: SurfaceFit) -> bool:
        return fit.support >= _SUPPORT_TO_HOLD and not contradict(
            result.evidence, surface_evidence(fit)
        )

    if result.probability < _PROBABILITY_TO_HOLD:
        return None
    fit = fit_from_track(frame, depth, track)
    if not (fit and holds(fit)):
        covering = track.shape.last_fit.covering if track.shape.last_fit else Covering.NONE
        fit = fit_from_rough_pose(depth, result.pose, track.shape.belief, track.head_size, covering)
    if not (fit and holds(fit)):
        return None
    placed = Estimate(fit.pose.translation_m, fit.covariance[:3, :3])
    seen = Observation(
        position=placed,
        rotation=result.evidence.rotation,
        position_by_size=placed._replace(value=placed.value / track.head_size),
        outline=outline_at(fit.pose, track.head_size, frame.lens),
        confidence=result.probability,
        sources=Source.M2DL_DEPTH,
    )
    new = measure(frame, Match(track, seen), [result.evidence], fit)
    return new if new.observation.rotation.covariance.trace() < _VARIANCE_TO_HOLD_RAD2 else None
