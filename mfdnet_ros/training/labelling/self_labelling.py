"""Labels from a trained MFDNet, for the profiles and hard cases that the teacher cannot mesh."""

from pathlib import Path

import numpy as np
from rich.progress import track

from mfdnet_ros.geometry import fisher
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import geodesic_deg
from mfdnet_ros.perception.crop import Crop
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.mean_face import LANDMARK_VERTICES, MeanFace
from mfdnet_ros.perception.networks.crop_network import reframed
from mfdnet_ros.perception.networks.mfdnet import MFDNet
from mfdnet_ros.perception.networks.results import FaceResult
from mfdnet_ros.training.labelling.labels import drawing_weight, label_meshes
from mfdnet_ros.training.mfdnet.faces import Faces
from mfdnet_ros.training.mfdnet.views import rotation_to_view, turned_further

_ZOOMS_AND_ROLLS = ((1.0, 0.0), (0.93, 0.12), (1.08, -0.12))
_LEAST_FACE = 0.9
_MOST_DISAGREEMENT_DEG = 3.5
_MOST_SIGMA_DEG = 12.0
_SHORTFALL_STARTS_DEG = 45.0


def self_label(folder: Path, weights: Path) -> int:
    """Keep the teacher's trusted labels, and add the network's where it agrees with itself.

    A network turns profiles too little. The London set's are taken to be at 90°, so they measure
    by how much, and every label past 45° is turned further in proportion. Returns the count added.
    """
    label_meshes(folder)
    faces, network = Faces.load(folder), MFDNet(weights)
    labels = faces.labels
    with np.load(folder / "meshes.npz") as teacher:
        source, is_profile = teacher["source"], np.char.find(teacher["name"], "profile") >= 0

    found = {}
    unlabelled = np.flatnonzero((labels.weight == 0) & ~labels.held_out).tolist()
    for row in track(unlabelled, "Labelling"):
        frame = Frame(faces.portraits[row], None, None)
        if opinion := _agreed_rotation(network, frame, 0.8 if source[row] == "fairface" else 0.6):
            found[row] = opinion
    rows = np.array(list(found))
    rotations = np.array([rotation for rotation, _ in found.values()])
    azimuth, _ = rotation_to_view(rotations)
    excess = np.maximum(np.abs(azimuth) - _SHORTFALL_STARTS_DEG, 0)
    stretch = (90 - _SHORTFALL_STARTS_DEG) / np.median(excess[is_profile[rows]])
    labels.rotation[rows] = turned_further(rotations, (stretch - 1) * excess)
    labels.weight[rows] = drawing_weight(labels.rotation[rows], source[rows])
    for row, (_, seen) in found.items():
        frame = Frame(faces.portraits[row], None, None)
        mesh = lay_mesh(seen, labels.rotation[row], frame, faces.mean_face)
        labels.mesh_px[row], labels.px_per_m[row] = mesh
    labels.save(folder)
    return len(rows)


def central_faces(network: MFDNet, portrait: Frame, face_share: float) -> list[FaceResult]:
    """The face in the middle of a portrait, if there is one."""
    box = len(portrait.rgb) * np.array([(1 - face_share) / 2] * 2 + [face_share] * 2)
    return network.examine(portrait, [Crop.around_box(box, portrait.lens)])


def lay_mesh(
    seen: FaceResult, rotation: Array, frame: Frame, face: MeanFace
) -> tuple[Array, float]:
    """The mean face laid through a portrait's landmarks, and its pixels a metre."""
    px_per_m = seen.scale * seen.crop.half_width * frame.lens.fx
    landmarks_px = frame.lens.project(seen.crop.points_to_rays(seen.landmarks))
    mesh_px = px_per_m * face.vertices_m @ rotation.T
    mesh_px[:, :2] += np.mean(landmarks_px - mesh_px[LANDMARK_VERTICES, :2], axis=0)
    mesh_px[LANDMARK_VERTICES, :2] = landmarks_px
    return mesh_px, px_per_m


def _agreed_rotation(
    network: MFDNet, portrait: Frame, face_share: float
) -> tuple[Array, FaceResult] | None:
    """The mean rotation over a few framings, and the plain one's result; None if in doubt."""
    crops = [
        reframed(first).reframed(np.zeros(2), zoom, roll)
        for first in central_faces(network, portrait, face_share)
        for zoom, roll in _ZOOMS_AND_ROLLS
    ]
    views = network.infer(portrait, crops, with_mirrored=True)
    if not views or min(view.probability for view in views) < _LEAST_FACE:
        return None
    rotations = np.array([view.rotation for view in views])
    rotation = fisher.mode(rotations.sum(0))
    agrees = geodesic_deg(rotations, rotation).mean() < _MOST_DISAGREEMENT_DEG
    sure = np.degrees(np.trace(views[0].covariance) ** 0.5) < _MOST_SIGMA_DEG
    return (rotation, views[0]) if agrees and sure else None
