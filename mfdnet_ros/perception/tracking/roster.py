"""The people who are remembered, and the passages that are being seen."""

import math
from collections.abc import Sequence

from mfdnet_ros.perception.tracking.looks import joined, likeness
from mfdnet_ros.perception.tracking.passage import IMPOSSIBLE, SETTLED_S, Passage, Person
from mfdnet_ros.perception.tracking.track import Track
from mfdnet_ros.perception.tracking.whereabouts import Whereabouts

_MOMENT_S = 0.3
"""Nobody can take another's place unseen in less."""
_APART_M = 0.3
"""Two heads are seldom nearer to each other."""
_SAME_LOOK = 1.0
"""A frame that is less like its track than this may show another, onto whom the crop has slid."""
_AFTER_A_GAP, _AFTER_A_DOUBT, _UNDOUBTED = 0.5, 1.0, 50.0
"""The log of the odds that a track's next passage is of the same person, beyond what its place
says: after it was hidden, after a moment or a change of look, and after neither."""
_LOOK_FRAMES = 60
"""A person's look is of about this many frames, enough for every side of them."""


class Roster:
    """Cuts tracks into passages, and adds each that closes to what is known of its person."""

    def __init__(self) -> None:
        self.persons: dict[int, Person] = {}
        """By id. A newcomer is not here until their first passage closes."""
        self.passages: dict[int, Passage] = {}
        """The latest of each track, by the track's number."""

    def follow(self, camera: str, tracks: Sequence[Track]) -> None:
        """Take in all of one camera's tracks after a frame."""
        living, breaks = {track.id: track for track in tracks}, {}
        for number, passage in list(self.passages.items()):
            if passage.camera != camera:
                continue
            track = living.get(number)
            if track is None:
                self._close(self.passages.pop(number))
            elif not track.is_visible:
                self._close(passage)
            elif (continuity := _break(passage, track)) is not None:
                self._close(passage)
                breaks[number] = continuity
        for track in tracks:
            if track.is_visible:
                if track.id in breaks or track.id not in self.passages:
                    self._open(camera, track, breaks.get(track.id, 0.0))
                passage = self.passages[track.id]
                passage.track, passage.look = track, joined(passage.look, track.last.appearance)

    def pause(self, camera: str) -> None:
        """Close the passages of a camera that has fallen silent."""
        for passage in self.passages.values():
            if passage.camera == camera:
                self._close(passage)

    def forget(self, before: float) -> None:
        """Those who are out of sight, and were last seen before this time."""
        for key in [key for key, person in self.persons.items() if person.track.seen_at < before]:
            if not any(each.is_open and each.person == key for each in self.passages.values()):
                del self.persons[key]

    def unite(self, first: int, second: int) -> None:
        """Make one person of two. The older id lives on."""
        older, younger = sorted((first, second))
        kept, gone = self.persons[older], self.persons.pop(younger)
        kept.look = joined(kept.look, gone.look)
        if gone.track.seen_at > kept.track.seen_at:
            kept.track, kept.whereabouts = gone.track, gone.whereabouts
        for passage in self.passages.values():
            passage.odds[older] = max(passage.odds.get(key, IMPOSSIBLE) for key in (first, second))
            if passage.person == younger:
                passage.person = older

    def _open(self, camera: str, track: Track, continuity: float) -> None:
        odds = {key: _odds(person, track) for key, person in self.persons.items()}
        before, passage = self.passages.get(track.id), Passage(camera, track, track.stamp, odds)
        if before and before.person is not None:
            own = odds.get(before.person, 0)
            if continuity > _AFTER_A_GAP:
                passage.person, passage.is_sequel, own = before.person, True, max(own, 0)
            odds[before.person] = own + continuity
        self.passages[track.id] = passage

    def _close(self, passage: Passage) -> None:
        was_open, passage.is_open = passage.is_open, False
        if not was_open or (key := passage.person) is None:
            return
        track = passage.track.missed()
        where = Whereabouts.of(track)
        newcomer = Person(track, where, None, passage.began_at, passage.odds)
        person = self.persons.setdefault(key, newcomer)
        person.look = joined(person.look, passage.look, _LOOK_FRAMES)
        if track.seen_at >= person.track.seen_at:
            person.track, person.whereabouts = track, where
        for other in self.passages.values():
            if not other.is_open:
                continue
            if other.person == key:  # Another camera still sees them.
                continued = max(_odds(person, other.track), 0) + _AFTER_A_DOUBT
                other.odds[key], other.is_sequel = max(other.odds.get(key, 0), continued), True
            elif _were_side_by_side(passage, other):
                other.odds[key] = IMPOSSIBLE
            else:
                other.odds[key] = _odds(person, other.track)


def _break(passage: Passage, track: Track) -> float | None:
    """None if a visible track's passage goes on. Else the odds that the next is of its person."""
    if not passage.is_open:
        return _AFTER_A_DOUBT if track.stamp - passage.track.stamp < _MOMENT_S else _AFTER_A_GAP
    if passage.person is None:
        return None
    before, now = passage.track.look, track.last.appearance
    if before is not None and now is not None and likeness(before, now) < _SAME_LOOK:
        return _AFTER_A_DOUBT
    return _UNDOUBTED if track.stamp - passage.began_at > SETTLED_S else None


def _were_side_by_side(ended: Passage, other: Passage) -> bool:
    """For a moment, one head may have two tracks in one place."""
    together_s = ended.track.stamp - other.began_at
    if ended.camera != other.camera or together_s < 0:
        return False
    return (
        together_s > _MOMENT_S or math.dist(ended.track.centre_m, other.track.centre_m) > _APART_M
    )


def _odds(person: Person, track: Track) -> float:
    return max(person.whereabouts.log_odds(track), IMPOSSIBLE)
