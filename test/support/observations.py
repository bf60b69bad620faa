"""Made-up observations, for the stages that know no image."""

import itertools

import numpy as np

from mfdnet_ros.geometry.rotations import FACING
from mfdnet_ros.geometry.transform import IDENTITY, Estimate
from mfdnet_ros.perception.appearance import histograms
from mfdnet_ros.perception.depth.head_shape import HeadShape
from mfdnet_ros.perception.head import Source
from mfdnet_ros.perception.observation import Framing, Observation, Outline
from mfdnet_ros.perception.tracking.association import associate
from mfdnet_ros.perception.tracking.merger import Merger
from mfdnet_ros.perception.tracking.track import Measurement
from mfdnet_ros.perception.tracking.tracker import Tracker


def look(clothes, parts=5):
    """Dark hair over these clothes, with so many parts showing from the crown down."""
    rgb = np.array([(50, 40, 30), *[clothes] * 4], np.uint8)[:, None]
    return histograms(rgb, (np.arange(5) < parts)[:, None].astype(np.float32))


RED, OTHER_RED, BLUE = look((180, 40, 40)), look((170, 39, 38)), look((40, 60, 170))
HAIR_ONLY = look((0, 0, 0), parts=1)
BOX = np.array([0.0, 0, 50, 50])
ANYWHERE = Outline(BOX, np.zeros((21, 2)), Framing(np.zeros(2), 0.1), BOX)


def observation(x=0.0, z=1.0, size=1.0, has_depth=True, rotation=FACING, sigma_deg=3.0, wears=None):
    """Of a head with no face data."""
    point = np.array([x, 0, z])
    by_size = Estimate(point / size, np.diag([0.004, 0.004, 0.07 * z]) ** 2)
    return Observation(
        position=Estimate(point, 0.005**2 * np.eye(3)) if has_depth else by_size,
        rotation=Estimate(rotation, np.radians(sigma_deg) ** 2 * np.eye(3)),
        position_by_size=by_size,
        outline=ANYWHERE,
        confidence=1.0,
        sources=Source.DEPTH if has_depth else Source.FACE_SIZE,
        appearance=wears,
    )


def step(tracker, stamp, *observations, world_from_camera=IDENTITY, guesses=()):
    tracks = tracker.predict(stamp, id_lifetime_s=6)
    matches = associate(tracks, observations, world_from_camera, guesses)
    measurements = [
        Measurement(m.track and m.track.id, m.observation, HeadShape.of_stranger(), m.is_crowded)
        for m in matches
    ]
    visible = tracker.update(stamp, tracks, measurements, world_from_camera)
    return [track.head(world_from_camera.inverse()) for track in visible]


class Watch:
    """One camera's tracker, and the merger that gives the ids."""

    def __init__(self):
        self.tracker, self.merger = Tracker(), Merger(itertools.count())

    def show(self, stamp, *observations):
        """The ids of those in sight, from left to right."""
        step(self.tracker, stamp, *observations)
        self.merger.update("", stamp, self.tracker.tracks, IDENTITY, 6)
        visible = [track for track in self.merger.people() if track.is_visible]
        return [track.id for track in sorted(visible, key=lambda track: track.position.value[0])]

    def hold(self, start, seconds, *observations):
        """Each different answer, in order, while the same is shown at 10 Hz."""
        answers = (self.show(start + i / 10, *observations) for i in range(round(10 * seconds)))
        return [ids for ids, _ in itertools.groupby(answers)]

    @property
    def remembered(self):
        return [track.id for track in self.merger.people()]
