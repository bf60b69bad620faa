"""Deciding when the detector runs, and at what size. It costs more than following a head."""

import math

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.perception.detection.stillness import has_changed, thumbnail
from mfdnet_ros.perception.settings import Settings

_HURRY_WHILE_HIDDEN = 3
"""The detector runs this many times as often while a tracked head is out of sight."""
_RUNS_PER_FULL_SIZE = 3
"""While all is well, the runs between look for near newcomers only, at a quarter of the cost."""
_LEAST_SIZE_PX = 96
_PERIODS_WHILE_CHANGING, _PERIODS_WHILE_STILL = 0.6, 3.0
"""Between runs on a room in which nobody is tracked."""


class Scheduler:
    """Keeps the time of the detector's last run. Times are in seconds, and never run backward."""

    def __init__(self) -> None:
        self._ran_at = self._asked_at = self._changed_at = -math.inf
        self._routine_runs = 0
        self._empty_room: Array | None = None
        """The thumbnail of the last frame that was searched, if nobody has been tracked since."""

    def is_due(self, stamp: float, settings: Settings) -> bool:
        """Whether a whole period has passed since the last run."""
        return stamp - self._ran_at >= settings.detection_period_s

    def plan(
        self,
        rgb: Array,
        stamp: float,
        settings: Settings,
        *,
        tracked: int,
        expected: int,
        found: int,
    ) -> int | None:
        """The size in pixels at which to run the detector on this frame, or None not to.

        Of the `tracked` heads, `expected` were looked for where they should be, and `found` seen.
        """
        time_stands, self._asked_at = stamp <= self._asked_at, stamp
        size, hurried_s = settings.detector_size, settings.detection_period_s / _HURRY_WHILE_HIDDEN
        if tracked:
            self._empty_room, self._changed_at = None, -math.inf
        if not (tracked or time_stands):
            is_due = self._may_have_company(rgb, stamp, settings.detection_period_s)
        elif not found or found < expected or time_stands:
            is_due = True
        elif found < tracked:
            is_due = stamp - self._ran_at >= hurried_s
        elif is_due := self.is_due(stamp, settings):
            self._routine_runs += 1
            if self._routine_runs % _RUNS_PER_FULL_SIZE:
                size = max(size // 2, _LEAST_SIZE_PX)
        if not is_due:
            return None
        self._ran_at = stamp
        return size

    def _may_have_company(self, rgb: Array, stamp: float, period_s: float) -> bool:
        """Whether to search an empty room: at once when it starts to change, then now and again."""
        if stamp - self._changed_at < _PERIODS_WHILE_CHANGING * period_s:
            return False
        before, room = self._empty_room, thumbnail(rgb)
        if before is not None and has_changed(before, room):
            self._changed_at = stamp
        elif before is not None and stamp - self._ran_at < _PERIODS_WHILE_STILL * period_s:
            return False
        self._empty_room = room
        return True
