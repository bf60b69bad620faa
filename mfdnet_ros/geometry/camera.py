"""A calibrated camera. Pixel centres lie on whole coordinates, as in OpenCV and ROS."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array

# The default five iterations are too few for a strong lens. OpenCV 5 has merged the two functions.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_NO_MOTION = np.zeros(3)
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)

GUESSED_FOCAL_ERROR = 0.2
"""Webcams see from 55° to 80°, and a data sheet's angle is often the diagonal's."""


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels.

    `distortion` is k1 k2 p1 p2 [k3 [k4 k5 k6]], or the four equidistant coefficients of a
    `fisheye` lens. It is empty for a rectified image. `focal_error` is the standard deviation of
    the focal length as a share of it: 0 for a calibration.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    focal_error: float = 0.0

    def __post_init__(self) -> None:
        distortion = tuple(map(float, self.distortion))
        numbers = (self.fx, self.fy, self.cx, self.cy, *distortion)
        if not all(map(math.isfinite, numbers)) or min(self.fx, self.fy) <= 0:
            raise InputError(
                f"The camera is not calibrated (fx={self.fx}, fy={self.fy}, cx={self.cx}, "
                f"cy={self.cy}, distortion={distortion}). Calibrate it, for example with the "
                "camera_calibration package."
            )
        if not 0 <= self.focal_error <= 1:
            raise InputError(f"focal_error is {self.focal_error}, but must be from 0 to 1.")
        lengths = (4,) if self.fisheye else (0, 4, 5, 8, 12, 14)
        if len(distortion) not in lengths:
            raise InputError(
                f"The camera has {len(distortion)} distortion values, but its lens model takes "
                f"{' or '.join(map(str, lengths))}. Check the calibration."
            )
        object.__setattr__(self, "distortion", distortion)
        # Under NumPy 2, a float64 taken from a matrix would widen each float32 array that it meets.
        for name in ("fx", "fy", "cx", "cy"):
            object.__setattr__(self, name, float(getattr(self, name)))

    @classmethod
    def from_field_of_view(
        cls, width: int, height: int, degrees: float, focal_error: float = GUESSED_FOCAL_ERROR
    ) -> "Camera":
        """An ideal camera that sees about this angle across its longer side."""
        focal = max(width, height) / 2 / math.tan(math.radians(degrees) / 2)
        cx, cy = (width - 1) / 2, (height - 1) / 2
        return cls(focal, focal, cx, cy, width, height, focal_error=focal_error)

    @cached_property
    def matrix(self) -> Array:
        """K, (3, 3)."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @cached_property
    def is_pinhole(self) -> bool:
        """Whether straight lines stay straight."""
        return not self.fisheye and not any(self.distortion)

    def part(self, left: float, top: float, width: int, height: int, shrink: float) -> "Camera":
        """The camera of a window at a pixel of this one's image, shrunk to this size."""
        cx, cy = (self.cx - left + 0.5) / shrink - 0.5, (self.cy - top + 0.5) / shrink - 0.5
        fx, fy = self.fx / shrink, self.fy / shrink
        return replace(self, fx=fx, fy=fy, cx=cx, cy=cy, width=width, height=height)

    def project(self, points: Array) -> Array:
        """Points or rays (N, 3) in front of the camera to pixels (N, 2)."""
        if self.is_pinhole:
            pixels = points.dot(self.matrix.T)
            return pixels[:, :2] / pixels[:, 2:]
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.ascontiguousarray(points, float)[:, None]
        return project(points, _NO_MOTION, _NO_MOTION, *self._lens)[0][:, 0]

    def unproject(self, pixels: Array) -> Array:
        """Pixels (N, 2) to rays (N, 3) with z = 1."""
        pixels = np.ascontiguousarray(pixels, float)
        rays = np.ones((len(pixels), 3))
        if self.is_pinhole:
            rays[:, :2] = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        elif self.fisheye:
            rays[:, :2] = cv2.fisheye.undistortPoints(pixels[:, None], *self._lens)[:, 0]
        else:
            rays[:, :2] = _undistort(
                pixels[:, None], *self._lens, R=np.eye(3), P=np.eye(3), criteria=_UNDISTORT_UNTIL
            )[:, 0]
        return rays

    def sees(self, point: Array, margin: float) -> bool:
        """Whether a point in front of the camera is in the image, widened by a share each way."""
        column, row = self.project(point[None])[0].tolist()
        return max(abs(column / self.width - 0.5), abs(row / self.height - 0.5)) < 0.5 + margin

    def resample(
        self,
        image: Array,
        view: "Camera",
        camera_from_view: Array,
        border: int = cv2.BORDER_CONSTANT,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> Array:
        """What an ideal camera at the same spot, turned another way, sees."""
        size = (view.width, view.height)
        if self.is_pinhole:
            fx, fy = view.fx, view.fy
            rays_from_pixels = [[1 / fx, 0, -view.cx / fx], [0, 1 / fy, -view.cy / fy], [0, 0, 1]]
            homography = self.matrix.dot(camera_from_view).dot(rays_from_pixels)
            flags = interpolation | cv2.WARP_INVERSE_MAP
            return cv2.warpPerspective(image, homography, size, flags=flags, borderMode=border)
        lens_model = cv2.fisheye if self.fisheye else cv2
        maps = lens_model.initUndistortRectifyMap(
            *self._lens, camera_from_view.T.copy(), view.matrix, size, cv2.CV_16SC2
        )
        return cv2.remap(image, *maps, interpolation, borderMode=border)

    @cached_property
    def _lens(self) -> tuple[Array, Array]:
        return self.matrix, np.array(self.distortion)
