"""The one pipeline behind the node, the command line and the evaluation."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.geometry.camera import Camera
from mfdnet_ros.geometry.transform import IDENTITY, Transform
from mfdnet_ros.inference.backend import Backend
from mfdnet_ros.inference.blas import one_blas_thread
from mfdnet_ros.inference.model import Model
from mfdnet_ros.inference.weights_file import SHIPPED_WEIGHTS, WEIGHTS_FOLDER
from mfdnet_ros.perception.appearance import describe
from mfdnet_ros.perception.depth.readings import Depth
from mfdnet_ros.perception.detection.head_detector import HeadDetector
from mfdnet_ros.perception.detection.scheduler import Scheduler
from mfdnet_ros.perception.frame import Frame
from mfdnet_ros.perception.head import Head
from mfdnet_ros.perception.networks.mfdnet import MFDNet
from mfdnet_ros.perception.networks.whole_head import SHIPPED_HEAD_WEIGHTS, WholeHeadNetwork
from mfdnet_ros.perception.observation import Observation
from mfdnet_ros.perception.observer import Findings, Observer
from mfdnet_ros.perception.refiner import Refiner
from mfdnet_ros.perception.regions import Detection, expected_regions, sought_regions
from mfdnet_ros.perception.settings import Settings
from mfdnet_ros.perception.tracking.association import Match, associate
from mfdnet_ros.perception.tracking.clock import Clock
from mfdnet_ros.perception.tracking.merger import Merger
from mfdnet_ros.perception.tracking.track import Track, to_head
from mfdnet_ros.perception.tracking.tracker import Tracker

_NEAR_SIZE_PX, _FAR_SIZE_PX = 256, 640
"""A single picture is searched at both: near heads are too large for the detector at the second."""
_SCORE_POWER = 2.5
"""From `min_detection_score`, on whose scale a clear head has 0.9, to the network's own score."""


@dataclass
class _Stream:
    """What is remembered of one camera's video."""

    tracker: Tracker
    kind: object
    """What its frames have in common."""
    scheduler: Scheduler = field(default_factory=Scheduler)
    clock: Clock = field(default_factory=Clock)


class HeadPoseEstimator:
    """Finds heads in colour and depth. docs/python.md describes the options.

    `estimate` may be called from several threads. `track` serves one thread.
    """

    def __init__(
        self,
        model: str = "fused",
        backend: str = "auto",
        threads: int = 1,
        weights: str | Path | None = None,
        settings: Settings | None = None,
        m2dl_weights: str | Path | None = None,
    ) -> None:
        folder = Path(m2dl_weights).expanduser() if m2dl_weights else WEIGHTS_FOLDER
        path = Path(weights).expanduser() if weights else SHIPPED_WEIGHTS
        self.settings = settings or Settings()
        self.backend = Backend(backend, threads)
        self.refiner = Refiner(model, folder, self.backend)
        self.network = MFDNet(path, self.backend)
        self.head_network = WholeHeadNetwork(SHIPPED_HEAD_WEIGHTS, self.backend)
        self.observer = Observer(self.network, self.head_network)
        self.detector = HeadDetector(self.backend)
        self.notices: tuple[str, ...] = ()
        """Of the latest frame, for the user: why faces were refused, or their depth not used."""
        self.tracks: list[Track] = []
        """Everyone who is remembered, hidden or not, as of the latest frame."""
        self._ids, self._track_numbers = itertools.count(), itertools.count()
        self._streams: dict[str, _Stream] = {}
        self._merger = Merger(self._ids)

    @one_blas_thread
    def estimate(self, rgb: Array, depth: Depth = None, camera: Camera | None = None) -> list[Head]:
        """The heads in one image, nearest first, with ids counted from 0. Nothing is remembered."""
        frame = Frame(rgb, depth, camera, depth_unit_m=self.settings.depth_unit_m)
        found, notices = Findings([], [])
        for size in (_NEAR_SIZE_PX, max(_FAR_SIZE_PX, self.settings.detector_size)):
            new = self._search(frame, size, found, is_single=True)
            found, notices = found + new.observations, notices + new.notices
            if max(rgb.shape) <= size:
                break
        if not (found or notices):
            found, notices = self.observer.close_up(frame, self.settings)
        measurements = self.refiner.refine(frame, [Match(None, seen) for seen in found])
        refined = [new.observation for new in measurements]
        refined.sort(key=lambda seen: float(np.linalg.norm(seen.position.value)))
        self.notices = tuple(dict.fromkeys(notices))
        return [to_head(i, seen, seen.position, seen.rotation) for i, seen in enumerate(refined)]

    @one_blas_thread
    def track(
        self,
        rgb: Array,
        depth: Depth = None,
        camera: Camera | None = None,
        *,
        stamp: float,
        world_from_camera: Transform = IDENTITY,
        camera_name: str = "",
    ) -> list[Head]:
        """The filtered heads in the next frame of a video, by id. `stamp` is in seconds.

        Give `world_from_camera` if the camera moves, and `camera_name` too if there are several.
        The heads are those that any camera sees at this stamp, in this camera's frame.
        """
        settings = self.settings
        frame = Frame(rgb, depth, camera, world_from_camera, settings.depth_unit_m)
        stream = self._advance(camera_name, stamp, frame)
        now, tracker, scheduler = stream.clock.now, stream.tracker, stream.scheduler

        # Predict each track, and look for it there: in colour, or failing that in depth.
        tracks = tracker.predict(now, settings.id_lifetime_s)
        regions = expected_regions(tracks, frame)
        check_relief = scheduler.is_due(now, settings)
        observations, notices = self.observer.follow(frame, regions, settings, check_relief)
        room = settings.max_heads - len(observations)
        held = self.refiner.hold(frame, tracks, observations)[:room]
        found = observations + [new.observation for new in held]

        # Detect, when the scheduler says so.
        counts = {"tracked": len(tracks), "expected": len(regions), "found": len(found)}
        if size := scheduler.plan(frame.rgb, now, settings, **counts):
            new = self._search(frame, size, found, is_single=False)
            observations, notices = observations + new.observations, notices + new.notices

        # Look again for those who are still missing.
        held_ids = {new.track_id for new in held}
        free = [track for track in tracks if track.id not in held_ids]
        guesses = []
        if len(observations) < len(free):
            found = observations + [new.observation for new in held]
            guesses = self.observer.seek(frame, sought_regions(free, frame), found, settings)

        # Associate, refine and update.
        if guesses or len(tracks) > 1 or _wants_look(observations, size, settings):
            described = describe(frame, observations + guesses)
            observations, guesses = described[: len(observations)], described[len(observations) :]
        matches = associate(free, observations, world_from_camera, guesses)
        measurements = held + self.refiner.refine(frame, matches)
        tracker.update(now, tracks, measurements, world_from_camera)

        # Tell who each is, and merge with what the other cameras see.
        merger = self._merger
        merger.update(camera_name, now, tracker.tracks, world_from_camera, settings.id_lifetime_s)
        self.tracks = merger.people()
        self.notices = tuple(dict.fromkeys(notices + merger.clock_faults()))
        return [track.head(frame.camera_from_world) for track in self.tracks if track.is_visible]

    @property
    def tracked_ids(self) -> list[int]:
        """The ids that `track` still remembers, including those of heads that are hidden now."""
        return [track.id for track in self.tracks]

    @property
    def face_ids(self) -> list[int]:
        """Those among them whose face shows, or did until something hid it a moment ago."""
        return [track.id for track in self.tracks if track.shows_face]

    @property
    def models(self) -> list[Model]:
        """The networks that run on the backend."""
        tasks = (task.model for task in self.refiner.tasks.values())
        return [self.detector.model, self.head_network.model, self.network.model, *tasks]

    def reset(self) -> None:
        """Forget the tracks, as before another video. Ids go on counting."""
        self.tracks, self._streams, self._merger = [], {}, Merger(self._ids)

    def _advance(self, camera_name: str, stamp: float, frame: Frame) -> _Stream:
        """A camera's stream, at this frame's time.

        A rewind starts a new video, and so does another resolution unless other cameras go on.
        """
        stream, kind = self._streams.get(camera_name), (frame.rgb.shape, frame.calibrated)
        if stream and not stream.clock.advance(stamp):
            self.reset()
        elif stream and stream.kind == kind:
            return stream
        elif stream and len(self._streams) == 1:
            self.reset()
        stream = _Stream(Tracker(self._track_numbers), kind)
        stream.clock.advance(stamp)
        self._streams[camera_name] = stream
        return stream

    def _search(
        self, frame: Frame, size_px: int, known: Sequence[Observation], is_single: bool
    ) -> Findings:
        """Run the detector at this size, and examine what it finds besides the known heads."""
        least = self.settings.min_detection_score**_SCORE_POWER
        detections = list(map(Detection, *self.detector(frame.rgb, size_px, least)))
        return self.observer.examine(frame, detections, known, self.settings, is_single)


def _wants_look(
    observations: Sequence[Observation], size_px: int | None, settings: Settings
) -> bool:
    """One head that is only followed cannot be mistaken, so its look is only taken now and then:
    when the detector runs at full size, or at any size while the person is turned away."""
    if size_px is None:
        return False
    is_one_face = len(observations) == 1 and observations[0].face is not None
    return size_px == settings.detector_size or not is_one_face
