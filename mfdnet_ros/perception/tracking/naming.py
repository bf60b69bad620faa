"""Which person each head is, decided for all the heads at once, and anew in each frame.

A score is the log of the odds of a person against a stranger: from where they were, and their look.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mfdnet_ros.perception.tracking.assignment import best_with_leads
from mfdnet_ros.perception.tracking.looks import SURELY_ALIKE, joined, likeness
from mfdnet_ros.perception.tracking.passage import IMPOSSIBLE, SETTLED_S, Group, Person, look_of
from mfdnet_ros.perception.tracking.roster import Roster
from mfdnet_ros.perception.tracking.track import PREDICTABLE_S

_CLEAR_LEAD = 1.0
"""An id is only given or changed if that beats every other choice by this much."""
_SURELY_NEW, _WAIT_S = 3.0, 0.3
"""A newcomer with a smaller lead over everyone known gets no id for this long, while more shows."""
_STRANGER_IN_SEQUEL = -5.0
"""A look also changes with the light, so a head that stays in sight is seldom a stranger's."""
_UNLIKE = -0.5
"""Below this likeness, to appear just where someone was hidden is no reason to be them."""
_HOPELESS = -15.0
"""No look makes up for such odds."""


def name(groups: Sequence[Group], roster: Roster, ids: Iterator[int]) -> None:
    """Set the `person` of each passage. If unsure, it keeps its id or gets a new one."""
    known = list(roster.persons)
    held = [{p.person for p in group if p.person is not None} for group in groups]
    # A column for each known person, and then one for each head as a stranger.
    scores = np.full((len(groups), len(known) + len(groups)), IMPOSSIBLE)
    columns = []
    for row, group in enumerate(groups):
        stranger = len(known) + row
        scores[row, [*range(len(known)), stranger]] = _scores(group, roster.persons)
        columns.append({known.index(key) if key in known else stranger for key in held[row]})
    choices = best_with_leads(scores, columns)

    given = {known[at] for at, lead in choices if at < len(known) and lead > _CLEAR_LEAD}
    for group, own, (column, lead) in zip(groups, held, choices, strict=True):
        is_stranger, free = column >= len(known), own - given
        if lead > _CLEAR_LEAD:
            free = free - set(known) if is_stranger else {known[column]}
        person = min(free, default=None)
        has_waited = any(each.track.stamp - each.began_at >= _WAIT_S for each in group)
        is_new = own or has_waited or (is_stranger and lead > _SURELY_NEW)
        if person is None and is_new and not _is_on_trial(group):
            person = next(ids)
        if person is not None:
            given.add(person)
        for passage in group:
            passage.person = person

    for group, own in zip(groups, held, strict=True):
        if (key := group[0].person) is not None and key in roster.persons:
            missing = {i: person for i, person in roster.persons.items() if i not in given}
            double = _double(group, roster.persons[key], own if key in own else set(), missing)
            if double is not None:
                given.add(double)
                roster.unite(key, double)


def _scores(group: Group, persons: Mapping[int, Person]) -> list[float]:
    """Of each person, and last of a stranger.

    Someone who is lost must be known by their look. So must one who was here a moment ago, to
    vouch for a head that is still on trial.
    """
    stranger = _STRANGER_IN_SEQUEL if any(passage.is_sequel for passage in group) else 0.0
    look, scores = look_of(group), []
    for key, person in persons.items():
        odds = max(passage.odds.get(key, IMPOSSIBLE) for passage in group)
        alike = likeness(look, person.look) if odds > _HOPELESS else 0.0
        lost_at = person.track.seen_at + PREDICTABLE_S
        is_lost = all(each.person != key and each.began_at > lost_at for each in group)
        doubts = is_lost + _is_on_trial(group)
        may_be = doubts == 0 or (doubts == 1 and alike > SURELY_ALIKE)
        if alike < _UNLIKE and not stranger:
            odds = min(odds, 0)
        scores.append(odds + alike if may_be else min(odds + alike, stranger))
    return [*scores, stranger]


def _is_on_trial(group: Group) -> bool:
    """Whether it may yet prove to be no head."""
    return not any(each.track.is_confirmed or each.person is not None for each in group)


def _double(
    group: Group, person: Person, held: set[int], missing: Mapping[int, Person]
) -> int | None:
    """The id of someone out of sight who has turned out to be this same person.

    Either two cameras `held` different ids for the head, or a newcomer now shows enough.
    """
    for key in sorted(held & missing.keys()):
        if likeness(person.look, missing[key].look) >= 0:
            return key
    if group[0].track.stamp - person.born_at > SETTLED_S:
        return None
    look, scores = joined(person.look, look_of(group)), {}
    for key, other in missing.items():
        if other.track.seen_at < person.born_at:
            alike = likeness(look, other.look)
            if alike > SURELY_ALIKE:
                scores[key] = person.origins.get(key, IMPOSSIBLE) + alike
    *_, second, first = sorted([0.0, 0.0, *scores.values()])
    return max(scores, key=scores.__getitem__) if first - second > _CLEAR_LEAD else None
