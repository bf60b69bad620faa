"""One camera's tracks: their prediction, births and deaths."""

import itertools
from collections.abc import Iterator, Sequence

from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.perception.tracking.track import Measurement, Track


class Tracker:
    """Takes measurements and returns tracks. It knows no image and no network.

    A track ends once its motion says little. Who it shows is for the merger to decide.
    """

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        """The trackers of several cameras share one counter of `ids`, so that none comes twice."""
        self.tracks: list[Track] = []
        """As of the latest update, by id."""
        self._ids = ids or itertools.count()

    def predict(self, stamp: float, id_lifetime_s: float) -> list[Track]:
        """The tracks that still live at a time no earlier than the latest. Nothing changes."""
        alive = (track for track in self.tracks if stamp - track.seen_at <= id_lifetime_s)
        return [track for track in (each.predicted(stamp) for each in alive) if not track.is_lost]

    def update(
        self,
        stamp: float,
        predicted: Sequence[Track],
        measurements: Sequence[Measurement],
        world_from_camera: Transform = IDENTITY,
    ) -> list[Track]:
        """Take in one frame's measurements of the predicted tracks, and return those it showed."""
        by_id = {new.track_id: new for new in measurements}
        self.tracks = [
            track.updated(by_id[track.id], world_from_camera)
            if track.id in by_id
            else track.missed()
            for track in predicted
            if track.is_confirmed
            or (track.id in by_id and not by_id[track.id].observation.is_doubtful)
        ]
        self.tracks += [
            Track.start(next(self._ids), new, world_from_camera, stamp)
            for new in measurements
            if new.track_id is None
        ]
        return [track for track in self.tracks if track.is_visible and track.is_confirmed]
