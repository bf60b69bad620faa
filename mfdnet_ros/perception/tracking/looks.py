"""Remembering and comparing how people look.

A look is a sum of what `appearance.describe` gives: a histogram for each part of the body, whose
total is the number of frames in which that part showed. None is the look of someone never seen.
"""

import numpy as np

from mfdnet_ros.geometry.arrays import Array

Look = Array | None

SURELY_ALIKE = 2.1
"""A `likeness` above this takes two parts at least, and few strangers reach it."""

# For the crown, collar, chest, belly and legs. The weights turn the overlap of two histograms into
# the log of the odds, as a logistic regression on rendered crowds gave them.
_WEIGHTS = np.array([7.0, 4.5, 3.2, 2.4, 3.0])
_EVEN_OVERLAP = 0.5
"""The squared Bhattacharyya coefficient that is as likely of one person as of two."""
_MOST_FOR_A_PART = 2.0
"""Many people share a hair colour, so no part proves anything alone."""
_HALF_TRUSTED_FRAMES = 0.3
"""A sliver of a part often shows what is beside it."""


def joined(older: Look, newer: Look, most_frames: float = np.inf) -> Look:
    """Both as one. Of each part, the older fades so that it counts for `most_frames` at most."""
    if older is None or newer is None:
        return newer if older is None else older
    frames = older.sum(1, keepdims=True)
    return older / np.maximum(frames / most_frames, 1) + newer


def likeness(first: Look, second: Look) -> float:
    """The log-likelihood ratio of one person against two. A part that is unseen counts nothing."""
    if first is None or second is None:
        return 0.0
    ours, theirs = first.sum(1), second.sum(1)
    excess = np.square(np.sqrt(first * second).sum(1)) - _EVEN_OVERLAP * ours * theirs
    trusted = excess / ((ours + _HALF_TRUSTED_FRAMES) * (theirs + _HALF_TRUSTED_FRAMES))
    return float(np.minimum(_WEIGHTS * trusted, _MOST_FOR_A_PART).sum())
