"""The faults of depth cameras. Sizes are typical published ones, not fitted to any recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mfdnet_ros.geometry.arrays import Array


@dataclass(frozen=True)
class Sensor:
    """Lengths in pixels are the sensor's own."""

    focal_px: float
    baseline_m: float
    """To the projector, the other camera or the colour camera. It casts the shadows."""
    noise_m: float
    noise_per_m2: float
    """The standard deviation that grows with the square of the range."""
    noise_reach_px: float
    """How far the noise is alike."""
    step_per_m2: float
    """One step of disparity."""
    blur_px: float
    edge_wobble_px: float
    grazing_cosine: float
    """Surfaces seen more obliquely give no reading."""
    flying_share: float
    """How often a pixel on an edge reads something between the two sides."""

    def read(
        self, depth_m: Array, absorption: Array, focal_px: float, rng: np.random.Generator
    ) -> Array:
        """Spoil an exact depth image of this focal length. No reading is 0."""
        depth_m = np.asarray(depth_m, np.float32)
        px, shape = focal_px / self.focal_px, depth_m.shape
        rows, columns = np.indices(shape, np.float32)
        wobble = [self.edge_wobble_px * px * _field(shape, 1.5 * px, rng) for _ in "xy"]
        where = columns + wobble[0], rows + wobble[1]
        depth_m = cv2.remap(depth_m, *where, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)

        # Shadows fall where something nearer hides a point from the end of the baseline.
        side = rng.choice([-1, 1])
        seen_at = (side * columns + focal_px * self.baseline_m / depth_m)[:, ::side]
        lost = (np.maximum.accumulate(seen_at, axis=1) > seen_at + 1.5 * px + 1)[:, ::side]

        blurred = cv2.GaussianBlur(depth_m, (0, 0), self.blur_px * px)
        near = cv2.bilateralFilter(depth_m, 0, 0.03, self.blur_px * px)
        slope = np.hypot(*np.gradient(near)) * focal_px / near
        flying = rng.random(shape, np.float32) < self.flying_share
        chance = _field(shape, 2 * px, rng)
        lost |= (1 + slope**2 > (self.grazing_cosine * (1 + 0.25 * chance)) ** -2) & ~flying
        lost |= chance < 4 * absorption - 3

        noise_m = (self.noise_m + self.noise_per_m2 * near**2) * rng.uniform(0.7, 1.4)
        noise_m *= (1 + 2 * absorption) * (1 + 0.3 * np.minimum(slope, 3))
        read = np.where(flying, blurred, near)
        read += noise_m * _field(shape, self.noise_reach_px * px, rng)
        if self.step_per_m2:
            read = 1 / (np.rint(1 / read / self.step_per_m2) * self.step_per_m2)
        return np.where(lost, 0, np.round(read, 3)).astype(np.float32)


SENSORS = {
    "kinect": Sensor(575, 0.075, 0.0003, 0.0011, 1.3, 0.0029, 1.5, 0.7, 0.25, 0.0),
    "time-of-flight": Sensor(420, 0.04, 0.0013, 0.0003, 0.3, 0.0, 0.6, 0.2, 0.12, 0.6),
    "stereo": Sensor(425, 0.05, 0.0003, 0.003, 2.5, 0.0015, 2.0, 1.0, 0.15, 0.25),
}


@dataclass(frozen=True)
class Fault:
    """What a sensor gets wrong in the same way in every frame."""

    bias_per_m2: float = 0.0
    """Readings are too far by this times the square of the range."""
    shift_px: float = 0.0
    """How far depth lies beside colour."""
    late_frames: int = 0

    def spoil(self, depths_m: Sequence[Array], rng: np.random.Generator) -> list[Array]:
        """A video's aligned depth with this fault. Its sign and its direction are random."""
        bias, angle = self.bias_per_m2 * int(rng.choice([-1, 1])), rng.uniform(0, 2 * np.pi)
        shift = np.column_stack(
            [np.eye(2), self.shift_px * np.array([np.cos(angle), np.sin(angle)])]
        )
        late = (depths_m[max(index - self.late_frames, 0)] for index in range(len(depths_m)))
        return [
            cv2.warpAffine(z + bias * z * z, shift, z.shape[::-1], flags=cv2.INTER_NEAREST)
            for z in late
        ]


FAULTS = {
    "range bias": Fault(bias_per_m2=0.003),
    "10 px out of line": Fault(shift_px=10),
    "two frames late": Fault(late_frames=2),
}


def _field(shape: tuple[int, ...], reach_px: float, rng: np.random.Generator) -> Array:
    """Smooth Gaussian noise of about unit variance."""
    cell_px = 2.5 * reach_px
    if cell_px <= 1:
        return rng.standard_normal(shape, np.float32)
    coarse = rng.standard_normal([int(side / cell_px) + 2 for side in shape], np.float32)
    return 1.12 * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
