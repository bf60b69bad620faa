"""Looking again for a new head's face, in case the whole-head network misread the rotation.

MFDNet's first crop follows from that rotation, so a head that is read back to front or upside down
hides its own face. Most heads are upright, so the second try assumes that.
"""

from collections.abc import Sequence

import numpy as np

from mfdnet_ros.geometry.rotations import angles_to_rotation
from mfdnet_ros.perception.candidates import Candidate
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.networks.crop_network import reframed
from mfdnet_ros.perception.networks.mfdnet import MFDNet
from mfdnet_ros.perception.networks.results import FaceResult
from mfdnet_ros.perception.outline import face_crop_at, mean_sized_pose
from mfdnet_ros.perception.regions import detected_crop
from mfdnet_ros.perception.verification import may_show_face

_TRIED = angles_to_rotation(np.array([[-70.0, 0, 0], [0, 0, 0], [70, 0, 0]]))
_LEAST_HEAD, _LEAST_FACE = 0.2, 0.5
"""The whole-head network's probability, and MFDNet's at its first look."""
_SMALLEST_HEAD_PX = 60
"""A smaller head seldom has a clear face, and a crowd of them would be slow."""


def overlooked_faces(
    network: MFDNet, frame: Frame, candidates: Sequence[Candidate]
) -> list[FaceResult]:
    """Clear faces on those heads that may show one, but have none among the candidates."""
    explained = [each.head for each in candidates if each.face and each.face.is_clear]
    crops = []
    for each in candidates:
        if each.face or not (head := each.head) or any(head is other for other in explained):
            continue
        is_large = each.outline.box[3] >= _SMALLEST_HEAD_PX
        if is_large and head.probability > _LEAST_HEAD and may_show_face(head):
            upright = detected_crop(each.outline.box, frame).camera_from_crop
            poses = (mean_sized_pose(head._replace(rotation=upright @ turn)) for turn in _TRIED)
            looks = network.infer(frame, [face_crop_at(pose) for pose in poses])
            likely = [look for look in looks if look.probability > _LEAST_FACE]
            crops += [reframed(look) for look in sorted(likely, key=lambda f: f.landmark_error)[:1]]
    return [face for face in network.examine(frame, crops) if face.is_clear]
