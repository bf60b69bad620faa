"""How likely a new head is real, from all that the detector and the two networks say of it.

None can tell alone: each takes some bottle, lamp or cushion for a head, but seldom the same one.
The weights are a logistic regression on validation pictures, by benchmarks/verification.py.
"""

import math
import operator
from collections.abc import Sequence

from mfdnet_ros.perception.networks.results import FaceResult, HeadResult

_WEIGHTS = (-4.19, 5.65, 0.53, 2.93)
"""Of each term of `evidence`, in the log of the odds."""
_MOST_LOGIT = math.log(1e4)

FRAGMENT_LANDMARK_ERROR = 0.1
"""In half crops. With landmarks this vague, the crop holds only the edge of someone's face."""

_GAIN_BY_REFRAMING, _GAIN_BY_A_FACE = 2.0, 2.0
"""What later passes may add to the log of the odds. They rarely add more."""
_LEAST_FACE_PROBABILITY = 0.03
_CLEAR_SCORE, _MOST_CROWD_ODDS = 0.6, 6
"""With more, over 3% of the heads that are reported in a classroom are false."""


def evidence(score: float, head: HeadResult, face: FaceResult | None = None) -> list[float]:
    """1, the detector's score, the whole-head network's logit, and how clear any face is."""
    odds = (head.probability + 1e-9) / (1 - head.probability + 1e-9)
    clarity = math.log(FRAGMENT_LANDMARK_ERROR / face.landmark_error) if face else 0.0
    return [1.0, score, min(max(math.log(odds), -_MOST_LOGIT), _MOST_LOGIT), clarity]


def head_probability(
    score: float, head: HeadResult, face: FaceResult | None, prior: float
) -> float:
    """That a detection with this score and these results is a head. `prior` is a log of odds."""
    return _probability(evidence(score, head, face), prior)


def best_probability(score: float, first: HeadResult, prior: float) -> float:
    """What `head_probability` may still come to, after one rough pass of the whole-head network."""
    gain = _GAIN_BY_REFRAMING + _GAIN_BY_A_FACE * may_show_face(first)
    return _probability(evidence(score, first), prior + gain)


def crowd_prior(scores: Sequence[float]) -> float:
    """Among many clear heads, a doubtful one is likelier to be a head too."""
    return math.log(min(max(sum(score > _CLEAR_SCORE for score in scores), 1), _MOST_CROWD_ODDS))


def may_show_face(head: HeadResult) -> bool:
    """Whether MFDNet is worth running."""
    return head.face_probability > _LEAST_FACE_PROBABILITY


def _probability(terms: list[float], gain: float) -> float:
    return 1 / (1 + math.exp(-gain - sum(map(operator.mul, _WEIGHTS, terms))))
