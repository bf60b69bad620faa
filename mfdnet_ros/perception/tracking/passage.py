"""The two things that ids are about: stretches of tracks, and the people whom they have shown."""

from dataclasses import dataclass
from functools import reduce

from mfdnet_ros.perception.tracking.looks import Look, joined
from mfdnet_ros.perception.tracking.track import Track
from mfdnet_ros.perception.tracking.whereabouts import Whereabouts

SETTLED_S = 1.5
"""Someone who comes back often shows too little to be known at first. They may be for this long."""
IMPOSSIBLE = -100.0
"""A log of odds that nothing outweighs."""


@dataclass(eq=False)
class Passage:
    """A stretch of one track that is surely of one person.

    While it is open, its id may change with the evidence. What it shows is kept apart from what is
    known of its person until it closes, so that a wrong id does not confirm itself.
    """

    camera: str
    track: Track
    """As it was last seen."""
    began_at: float
    odds: dict[int, float]
    """By id, the log of the odds of that person against a stranger, from places alone."""
    person: int | None = None
    """None until it has been given an id."""
    look: Look = None
    is_open: bool = True
    is_sequel: bool = False
    """Whether it takes over from a passage that had an id, with no gap to speak of."""


Group = list[Passage]
"""The open passages that one or more cameras have of one head."""


@dataclass
class Person:
    """What the closed passages of one id have shown."""

    track: Track
    """As it was last seen, but hidden."""
    whereabouts: Whereabouts
    look: Look
    born_at: float
    origins: dict[int, float]
    """The `odds` of the first passage, for a newcomer who may yet prove to be someone known."""


def look_of(group: Group) -> Look:
    """All that its passages have shown."""
    return reduce(joined, (passage.look for passage in group))
