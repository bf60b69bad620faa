"""One set of people from the tracks of one camera or several.

Each camera has a tracker and a clock of its own, so the order in which their frames come does not
matter. The merger finds the tracks that show one head, names them, and combines them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.transform import Transform
from mfdnet_ros.perception.tracking.combining import combined
from mfdnet_ros.perception.tracking.extrinsics import EXACT, ExtrinsicError, steady_position
from mfdnet_ros.perception.tracking.naming import name
from mfdnet_ros.perception.tracking.overlap import Overlap
from mfdnet_ros.perception.tracking.passage import Group
from mfdnet_ros.perception.tracking.roster import Roster
from mfdnet_ros.perception.tracking.track import Track

SILENT_S = 0.5
"""A camera whose latest frame is older than this has stopped, and sees nobody."""
BEHIND = (
    "One camera's stamps are over half a second behind another's, so they are not fused. "
    "Synchronise their clocks."
)

_NEW_PLACE_M = 0.25
"""A person teaches a camera's pose again after moving this far."""


@dataclass
class _View:
    """What one camera last gave."""

    stamp: float
    tracks: Sequence[Track]
    world_from_camera: Transform
    error: ExtrinsicError
    taught_at: dict[int, Array] = field(default_factory=dict)
    """Where each track last served to learn `error`."""


class Merger:
    """The pose of the camera with no name, or else of the first, is taken as it is given.

    The others' are corrected to agree with it.
    """

    def __init__(self, ids: Iterator[int]) -> None:
        """`ids` counts the people. The tracks have numbers of their own."""
        self._ids, self._roster, self._overlap = ids, Roster(), Overlap()
        self._views: dict[str, _View] = {}
        self._groups: list[Group] = []
        self._latest = ""

    def update(
        self,
        camera: str,
        stamp: float,
        tracks: Sequence[Track],
        world_from_camera: Transform,
        id_lifetime_s: float,
    ) -> None:
        """Take in all of one camera's tracks after a frame."""
        self._latest, roster = camera, self._roster
        view = self._view(camera, stamp, tracks, world_from_camera)
        for each, other in self._views.items():
            if stamp - other.stamp >= SILENT_S:
                roster.pause(each)
        if view.error is not EXACT:
            tracks = [view.error.corrected(track, world_from_camera) for track in tracks]
        roster.follow(camera, tracks)
        roster.forget(before=stamp - id_lifetime_s)
        shown = [passage for passage in roster.passages.values() if passage.is_open]
        if len(self._views) == 1:
            self._groups = [[passage] for passage in shown]
            # A head that was only followed brings no news of who it is.
            if all(p.person is not None and p.track.last.appearance is None for p in shown):
                return
        else:
            heard = (key for key, each in self._views.items() if abs(stamp - each.stamp) < SILENT_S)
            views = [[passage for passage in shown if passage.camera == key] for key in heard]
            self._groups = self._overlap.groups(views)
        name(self._groups, roster, self._ids)
        if view.error is not EXACT:
            self._learn_pose(camera)

    def people(self) -> list[Track]:
        """Everyone who is remembered, by id, at the time of the frame last taken in.

        Those whom only other cameras see have no place in its image.
        """
        stamp = self._views[self._latest].stamp
        people = {
            key: self._combined(key, group, stamp)
            for group in self._groups
            if (key := group[0].person) is not None
        }
        for key, person in self._roster.persons.items():
            if key not in people:
                people[key] = person.track.predicted(stamp)._replace(id=key)
        return [people[key] for key in sorted(people)]

    def clock_faults(self) -> list[str]:
        """For the user, if the camera last taken in is too far behind another to be fused."""
        stamp = self._views[self._latest].stamp
        behind_s = max(view.stamp for view in self._views.values()) - stamp
        return [BEHIND] if behind_s > SILENT_S else []

    def _view(
        self, camera: str, stamp: float, tracks: Sequence[Track], world_from_camera: Transform
    ) -> _View:
        if view := self._views.get(camera):
            view.stamp, view.tracks, view.world_from_camera = stamp, tracks, world_from_camera
        elif camera and self._views:
            self._views[camera] = _View(stamp, tracks, world_from_camera, ExtrinsicError())
        else:
            for view in self._views.values():
                view.error, view.taught_at = ExtrinsicError(), {}
            self._views = {camera: _View(stamp, tracks, world_from_camera, EXACT)} | self._views
        return self._views[camera]

    def _combined(self, person: int, group: Group, stamp: float) -> Track:
        own = [p.track for p in group if p.camera == self._latest]
        others = [p.track.predicted(stamp) for p in group if p.camera != self._latest]
        track = combined(person, own + others)
        return track if own else track._replace(last=track.last.out_of_view())

    def _learn_pose(self, camera: str) -> None:
        """From the people that an earlier camera sees too, whenever they are somewhere new."""
        view = self._views[camera]
        uncorrected = {track.id: track for track in view.tracks}
        view.taught_at = {key: at for key, at in view.taught_at.items() if key in uncorrected}
        for first, *later in self._groups:
            for ours in (uncorrected[p.track.id] for p in later if p.camera == camera):
                place = view.taught_at.get(ours.id)
                if place is None or math.dist(place, ours.position.value) > _NEW_PLACE_M:
                    theirs = first.track.predicted(view.stamp)
                    there = steady_position(theirs, self._views[first.camera].world_from_camera)
                    view.error = view.error.learnt(ours, view.world_from_camera, there)
                    view.taught_at[ours.id] = ours.position.value
