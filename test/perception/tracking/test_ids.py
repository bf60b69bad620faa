"""Who gets which id before one camera, fed with observations. No model is loaded."""

import numpy as np
import pytest

from support.observations import BLUE, HAIR_ONLY, OTHER_RED, RED, Watch, look, observation

WAIT = []
"""Nobody is reported while it is open who a newcomer is."""


@pytest.mark.parametrize(("hidden_s", "head_id"), [(1.4, 0), (1.6, 1)])
def test_by_place_alone_an_id_is_kept_briefly_and_never_given_again(hidden_s, head_id):
    watch = Watch()
    watch.show(0, observation())
    assert (watch.show(1.0), watch.remembered) == ([], [0])
    assert watch.hold(hidden_s, 0.5, observation()) in ([[head_id]], [WAIT, [head_id]])


@pytest.mark.parametrize(
    ("hidden_s", "x", "wears", "answers"),
    [
        pytest.param(5.5, 2.0, OTHER_RED, [[0]], id="returns elsewhere"),
        pytest.param(6.5, 0.0, RED, [[1]], id="returns too late"),
        pytest.param(2.0, 5.0, RED, [[1]], id="could not have walked there"),
        pytest.param(3.0, 0.0, HAIR_ONLY, [WAIT, [1]], id="shows too little"),
        pytest.param(0.5, 0.0, BLUE, [WAIT, [1]], id="another takes the place"),
        pytest.param(0.4, 0.0, look((40, 60, 170), parts=3), [WAIT, [1]], id="and is half hidden"),
    ],
)
def test_an_id_goes_back_only_to_who_looks_the_same(hidden_s, x, wears, answers):
    watch = Watch()
    watch.hold(-0.4, 0.5, observation(wears=RED))
    watch.show(0.1)
    assert watch.hold(hidden_s, 0.5, observation(x, wears=wears)) == answers


def test_of_two_who_are_dressed_alike_neither_gives_its_id():
    watch = Watch()
    watch.show(0, observation(-0.5, wears=RED), observation(0.5, wears=OTHER_RED))
    assert watch.hold(3, 2, observation(wears=RED)) == [WAIT, [2]]


@pytest.mark.parametrize(
    ("unknown_s", "is_hidden_between", "answers"),
    [
        (0.2, False, [WAIT, [0]]),
        (0.6, False, [WAIT, [1], [0]]),
        (0.6, True, [WAIT, [1], [0]]),
        (2.0, False, [WAIT, [1]]),
    ],
)
def test_someone_who_comes_back_is_known_when_their_clothes_show_in_time(
    unknown_s, answers, is_hidden_between
):
    watch = Watch()
    watch.hold(0, 0.5, observation(wears=RED))
    before = watch.hold(3, unknown_s, observation(1, wears=HAIR_ONLY))
    if is_hidden_between:
        watch.show(2.95 + unknown_s)
    after = watch.hold(3 + unknown_s, 0.5, observation(1, wears=RED))
    assert [*dict.fromkeys(map(tuple, before + after))] == [*map(tuple, answers)]
    assert watch.remembered == sorted({0, *answers[-1]})


def test_something_uncertain_must_last_before_it_takes_a_lost_id():
    watch, uncertain = Watch(), observation(wears=RED)._replace(is_certain=False)
    watch.show(0, observation(wears=RED))
    assert [watch.show(3 + index / 5, uncertain) for index in range(4)] == [[], [], [0], [0]]


@pytest.mark.parametrize(("wears", "ids"), [(RED, [0]), (HAIR_ONLY, [])])
def test_someone_seen_a_moment_ago_vouches_for_an_uncertain_head_in_their_clothes(wears, ids):
    watch = Watch()
    watch.hold(0, 1, observation(wears=RED))
    assert watch.show(1, observation(0.4, wears=wears)._replace(is_certain=False)) == ids


@pytest.mark.parametrize(("z", "head_id"), [(2.8, 0), (5.5, 1)])
def test_under_a_guessed_lens_a_hidden_id_does_not_leap_to_a_far_head(z, head_id):
    def vague(z):
        seen = observation(z=z, has_depth=False)
        place = seen.position.widened(np.diag([0, 0, 0.3 * z]) ** 2)
        return seen._replace(position=place, position_by_size=place)

    watch = Watch()
    watch.show(0, vague(2.4))
    watch.show(0.1)
    assert watch.hold(0.5, 0.5, vague(z))[-1] == [head_id]


def test_two_who_were_seen_together_never_become_one():
    watch = Watch()
    watch.show(0, observation(wears=RED), observation(0.45, wears=RED))
    assert watch.hold(0.1, 2, observation(0.45, wears=RED)) == [[1]]
    assert watch.remembered == [0, 1]


def test_a_track_that_slides_onto_someone_who_was_hidden_gives_them_their_own_id():
    watch = Watch()
    watch.hold(0, 1, observation(wears=RED), observation(0.5, wears=BLUE))
    watch.hold(1, 2, observation(wears=RED))
    assert watch.hold(3, 0.5, observation(0.05, wears=BLUE)) == [[1]]
    assert watch.hold(3.5, 0.5, observation(-0.4, wears=RED), observation(0.05, wears=BLUE)) == [
        [0, 1]
    ]


def test_a_head_that_stays_in_sight_keeps_its_id_when_the_light_changes():
    watch, dim = Watch(), np.roll(RED, 500, axis=1)
    watch.hold(0, 2, observation(wears=RED))
    assert watch.hold(2, 2, observation(wears=dim)) == [[0]]


def test_a_newcomer_who_looks_more_like_someone_in_sight_does_not_take_their_id():
    watch, shaded = Watch(), look((120, 30, 30))
    watch.hold(0, 1, observation(wears=RED))
    watch.hold(1, 1, observation(wears=shaded))
    assert watch.hold(2, 1, observation(wears=shaded), observation(0.4, wears=RED))[-1] == [0, 1]
