"""From regions of a frame to observations: crops, the colour networks, and the position."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mfdnet_ros.perception.candidates import Candidate, Pairing, is_among, is_kept
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.depth.position import Location, locate_face, locate_head
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.networks.crop_network import reframed
from mfdnet_ros.perception.networks.mfdnet import MFDNet
from mfdnet_ros.perception.networks.results import FaceResult, HeadResult
from mfdnet_ros.perception.networks.whole_head import WholeHeadNetwork
from mfdnet_ros.perception.observation import Observation, Outline
from mfdnet_ros.perception.outline import (
    face_crop_at,
    mean_sized_pose,
)
from mfdnet_ros.perception.regions import Detection, Region, detected_crop
from mfdnet_ros.perception.second_try import overlooked_faces
from mfdnet_ros.perception.settings import NEW_HEAD_PROBABILITY, Settings
from mfdnet_ros.perception.verification import (
    best_probability,
    crowd_prior,
    head_probability,
    may_show_face,
)

_TRACKED_SHARE = 0.5
"""Of the `min_confidence` that a new face needs, the share that keeps a tracked one."""
_FACE_IN_SINGLE_PICTURE = 0.5
"""The probability of being real that a face needs where no later frame can show it better."""
_CERTAIN = 0.97
"""A new head that is this likely is reported at once."""
_LEAST_HEAD_PROBABILITY = 0.02
"""Below this no face is looked for. It would be a toy's or a pattern's."""
_LEAST_SOUGHT = 0.5
"""The whole-head network's probability at which a missing head's look is worth comparing."""
_CLOSE_UP_MARGIN = 0.9
"""The side of MFDNet's crop over that of a picture that is little but a face."""
_SMALLEST_CLOSE_UP_PX = 16


class Findings(NamedTuple):
    """What some regions showed."""

    observations: list[Observation]
    notices: list[str]
    """For the user: why a head was refused, or its depth not used."""


class Observer:
    """Runs the colour networks. It remembers nothing, and may be called from several threads."""

    def __init__(self, faces: MFDNet, heads: WholeHeadNetwork) -> None:
        self._faces, self._heads = faces, heads
        self._candidates = Pairing(faces, heads)

    def follow(
        self, frame: Frame, regions: Sequence[Region], settings: Settings, check_relief: bool
    ) -> Findings:
        """The heads where tracks expect them. A clear face needs only MFDNet."""
        least = _TRACKED_SHARE * settings.min_confidence
        faces = self._faces.follow(frame, [region.face for region in regions if region.face])
        found = self._candidates(frame, faces, [], least)
        if len(found) < len(regions):
            taken = [each.outline for each in found]
            crops = [crop for each in regions if not _shows_any(crop := each.head(), taken, frame)]
            heads = self._heads.follow(frame, crops, with_mirrored=True)
            faces = self._faces.follow(frame, _face_crops(heads))
            more = self._candidates(frame, faces, heads, least)
            takes_faceless = settings.min_head_confidence < 1
            found += [c for c in more if c.face or (takes_faceless and is_kept(c, found + more))]
        observations, notices = _locate(frame, found, [], check_relief)
        # A crop can slide onto a hand or a shoulder. Only a clear face proves a newcomer here.
        observations = [
            seen if seen.face and not seen.is_doubtful else seen._replace(may_start=False)
            for seen in observations[: settings.max_heads]
        ]
        return Findings(observations, notices)

    def examine(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        known: Sequence[Observation],
        settings: Settings,
        is_single: bool,
    ) -> Findings:
        """The heads among detections, given best first, that are not already `known`.

        They are examined until `max_heads` is reached, so that one which is refused hides nobody.
        `is_single` is for a picture that no other follows.
        """
        taken = [seen.outline for seen in known]
        waiting = [each for each in detections if not is_among(each.box, taken)]
        prior = crowd_prior([each.score for each in detections]) if is_single else 0.0
        found = Findings([], [])
        while waiting and (room := settings.max_heads - len(taken)) > 0:
            batch, waiting = waiting[:room], waiting[room:]
            candidates = self._examined(frame, batch, settings, is_single, prior)
            observations, notices = _locate(frame, candidates, taken, check_relief=True)
            taken += [seen.outline for seen in observations[:room]]
            found = Findings(found.observations + observations[:room], found.notices + notices)
        return found

    def seek(
        self,
        frame: Frame,
        regions: Sequence[Region],
        known: Sequence[Observation],
        settings: Settings,
    ) -> list[Observation]:
        """Anything like a head where one is missing. Only its look can tell whether it is one."""
        if not regions or (room := settings.max_heads - len(known)) <= 0:
            return []
        taken = [seen.outline for seen in known]
        crops = [crop for each in regions if not _shows_any(crop := each.head(), taken, frame)]
        heads = self._heads.follow(frame, crops, with_mirrored=True)
        heads = [head for head in heads if head.probability > _LEAST_SOUGHT]
        faces = self._faces.follow(frame, _face_crops(heads))
        found = self._candidates(frame, faces, heads, _TRACKED_SHARE * settings.min_confidence)
        found = [each for each in found if each.face or settings.min_head_confidence < 1]
        observations, _ = _locate(frame, found, taken, check_relief=True)
        return [seen._replace(may_start=False) for seen in observations[:room]]

    def close_up(self, frame: Frame, settings: Settings) -> Findings:
        """The face of a picture that is cut so tightly that no head shows in it."""
        if min(frame.rgb.shape[:2]) < _SMALLEST_CLOSE_UP_PX:
            return Findings([], [])
        whole = np.array([0, 0, frame.camera.width, frame.camera.height]) - (0.5, 0.5, 0, 0)
        faces = self._faces.examine(frame, [Crop.around_box(whole, frame.lens, _CLOSE_UP_MARGIN)])
        found = self._candidates(frame, faces, [], settings.min_confidence)
        return _locate(frame, [c for c in found if not c.is_doubtful], [], check_relief=True)

    def _examined(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        settings: Settings,
        is_single: bool,
        prior: float,
    ) -> list[Candidate]:
        """Those that are likely enough to be real. Most that are not end after one pass."""
        with_face = _FACE_IN_SINGLE_PICTURE if is_single else NEW_HEAD_PROBABILITY
        faceless = settings.min_head_confidence
        hopeful = [
            reframed(first)
            for first in self._heads.infer(frame, [detected_crop(d.box, frame) for d in detections])
            if best_probability(_score_at(first, detections, frame), first, prior)
            > min(with_face, faceless)
        ]
        heads = self._heads.follow(frame, hopeful, with_mirrored=True)
        faces = self._faces.examine(frame, _face_crops(heads))
        candidates = self._candidates(frame, faces, heads, settings.min_confidence)
        if more := overlooked_faces(self._faces, frame, candidates):
            candidates = self._candidates(frame, faces + more, heads, settings.min_confidence)
        likely = []
        for each in candidates:
            if each.head:
                score = _score_at(each.head, detections, frame)
                probability = head_probability(score, each.head, each.face, prior)
                if probability > (with_face if each.face else faceless):
                    likely.append(each._replace(is_certain=probability > _CERTAIN))
        return likely


def _score_at(head: HeadResult, detections: Sequence[Detection], frame: Frame) -> float:
    """The detector's best score among the boxes that hold a head's centre."""
    column, row = frame.lens.project(head.crop.points_to_rays(head.centre[None]))[0].tolist()
    boxes = ((*each.box.tolist(), each.score) for each in detections)
    return max((s for x, y, w, h, s in boxes if 0 < column - x < w and 0 < row - y < h), default=0)


def _face_crops(heads: Sequence[HeadResult]) -> list[Crop]:
    return [
        face_crop_at(mean_sized_pose(head))
        for head in heads
        if head.probability > _LEAST_HEAD_PROBABILITY and may_show_face(head)
    ]


def _locate(
    frame: Frame, candidates: Sequence[Candidate], known: Sequence[Outline], check_relief: bool
) -> Findings:
    """Place the first candidate of each head that is not `known`, unless depth refuses it."""
    found, taken = Findings([], []), list(known)
    for candidate in candidates:
        outline, rotation, sources, face, _, is_doubtful, is_certain = candidate
        result = candidate.result
        if is_among(outline.head_box, taken):
            continue
        taken.append(outline)
        location: Location = (
            locate_face(result, frame, check_relief)
            if isinstance(result, FaceResult)
            else locate_head(result, rotation.covariance, frame, check_relief)
        )
        if location.notice:
            found.notices.append(location.notice)
        if location.is_head:
            seen = Observation(
                position=location.by_depth or location.by_size,
                rotation=rotation,
                position_by_size=location.by_size,
                outline=outline,
                confidence=result.probability,
                sources=sources | (Source.DEPTH if location.by_depth else Source.FACE_SIZE),
                face=face,
                has_relief=location.has_relief,
                is_doubtful=is_doubtful,
                is_certain=is_certain,
            )
            found.observations.append(seen)
    return found


def _shows_any(head_crop: Crop, outlines: Sequence[Outline], frame: Frame) -> bool:
    """Whether the middle of a crop lies in the middle half of one of these heads."""
    column, row = frame.lens.project(head_crop.camera_from_crop[None, :, 2])[0].tolist()
    boxes = (each.head_box.tolist() for each in outlines)
    return any(max(abs(column - x - w / 2), abs(row - y - w / 2)) < w / 4 for x, y, w, _ in boxes)
