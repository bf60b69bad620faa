"""Random people in random poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.rotations import FACING, angles_to_rotation, ray_to_rotation
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.training.mfdnet.faces import Faces
from mfdnet_ros.training.mfdnet.views import rotation_to_view
from mfdnet_ros.training.synthesis.people import People, Person
from mfdnet_ros.training.synthesis.population import Population
from mfdnet_ros.training.synthesis.props import hand
from mfdnet_ros.training.synthesis.scene import Scene

HELD_OUT_SHARE = 0.1
_FRONTAL_DEG = 14


class Casting:
    """Held-out people have the last tenth of the heads, and held-out faces."""

    def __init__(self, population: Population, faces: Faces) -> None:
        self._people, self._faces = People(population), faces
        labels = faces.labels
        frontal = labels.turnable & (np.hypot(*rotation_to_view(labels.rotation)) < _FRONTAL_DEG)
        self._rows = [np.flatnonzero(frontal & (labels.held_out == out)) for out in (False, True)]
        heads = np.arange(len(population.heads_m))
        self._heads = np.split(heads, [round((1 - HELD_OUT_SHARE) * len(heads))])

    def person(self, held_out: bool, rng: np.random.Generator, head: int | None = None) -> Person:
        """With a random head, unless one is named."""
        row = int(rng.choice(self._rows[held_out]))
        head = int(rng.choice(self._heads[held_out])) if head is None else head
        photograph, mesh_px = self._faces.portraits[row], self._faces.labels.mesh_px[row]
        return self._people.draw(head, photograph, mesh_px, rng)


def random_scene(person: Person, rng: np.random.Generator) -> tuple[Scene, Transform]:
    """From 0.4 to 4 m away, from any side that shows some face, and at times behind a hand."""
    range_m = 0.4 * 10 ** rng.beta(1.6, 2.2)
    ray = np.append(rng.uniform(-1, 1, 2) * [0.45, 0.35], 1)
    angles = np.clip(rng.normal(0, [45, 24, 15]), [-105, -65, -55], [105, 65, 55])
    sight = ray_to_rotation(ray)
    pose = Transform(sight @ angles_to_rotation(angles), sight[:, 2] * range_m)
    # A neck turns by up to about 70°, and a torso mostly stays upright.
    torso = angles * rng.uniform([0.2, 0, 0], [1, 0.6, 0.5]) + rng.normal(0, [10, 8, 5])
    scene = Scene(person, pose, sight @ angles_to_rotation(torso), rng.uniform(-0.2, 1))
    if rng.random() < 0.2:
        hold_up_hand(scene, pose, rng.normal([0, 0.07], [0.07, 0.05]), rng)
    return scene, pose


def hold_up_hand(scene: Scene, pose: Transform, aside_m: Array, rng: np.random.Generator) -> None:
    """Between the face and the camera, with its palm so far right of the sellion and below it."""
    sight = ray_to_rotation(pose.translation_m)
    turn = sight @ FACING @ Rotation.from_rotvec(rng.normal(0, [0.5, 0.25, 0.4])).as_matrix()
    place_m = pose.translation_m + sight @ np.append(aside_m, -rng.uniform(0.04, 0.2))
    scene.add(list(hand(rng)), Transform(turn, place_m))
