"""A lens's factory calibration in the Brown-Conrady model."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL.ExifTags import Base

from mmaerial.geo.focal import get_pixels_per_mm
from mmaerial.geo.xmp import Properties, Xmp, number

# The largest log ratio to the EXIF focal length. Beyond it, the image was zoomed or cropped.
_MAX_FOCAL_MISMATCH = 0.15
_MAX_PRINCIPAL_OFFSET = 0.1  # as a fraction of the image width
# Undistorted radii in focal lengths, up to 72 degrees off the optical axis.
_RADII = np.linspace(0, 3, 3001)
_MIN_RADIAL_DERIVATIVE = 0.2


@dataclass(frozen=True)
class LensCalibration:
    """Lengths are pixels of the stored image, and the coefficients are in OpenCV's order.

    `cx` and `cy` are the principal point's offset from the image centre.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    k1: float
    k2: float
    p1: float
    p2: float
    k3: float

    def rescale(self, scale: float) -> Self:
        lengths = {name: getattr(self, name) * scale for name in ("fx", "fy", "cx", "cy")}
        return replace(self, **lengths)

    def undistort_points(self, points: np.ndarray) -> np.ndarray:
        """Map (n, 2) pixels from the image centre to those of a pinhole of focal length `fx`."""
        distorted = (points - (self.cx, self.cy)) / (self.fx, self.fy)
        radii, distorted_radii = self._tabulate_radii()
        ideal = _remap_radii(distorted, distorted_radii, radii)
        for _ in range(3):
            radial_part = distorted - self._compute_tangential_shift(ideal)
            ideal = _remap_radii(radial_part, distorted_radii, radii)
        return ideal * self.fx

    def distort_points(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `undistort_points`."""
        ideal = points / self.fx
        radial_part = _remap_radii(ideal, *self._tabulate_radii())
        distorted = radial_part + self._compute_tangential_shift(ideal)
        return distorted * (self.fx, self.fy) + (self.cx, self.cy)

    def _tabulate_radii(self) -> tuple[np.ndarray, np.ndarray]:
        """Return undistorted and distorted radii, kept monotonic where the polynomial is not."""
        distorted = _RADII * np.polyval([self.k3, self.k2, self.k1, 1], _RADII**2)
        steps = np.maximum(np.diff(distorted), _MIN_RADIAL_DERIVATIVE * _RADII[1])
        return _RADII, np.cumulative_sum(steps, include_initial=True)

    def _compute_tangential_shift(self, ideal: np.ndarray) -> np.ndarray:
        coefficients = np.array([self.p2, self.p1])
        squared_radii = (ideal**2).sum(-1, keepdims=True)
        return 2 * ideal * (ideal @ coefficients)[..., None] + coefficients * squared_radii


def read_calibration(
    xmp: Xmp, exif: dict, size: tuple[int, int], focal_px: float | None
) -> LensCalibration | None:
    """Return the calibration scaled to `size`, unless it contradicts the EXIF `focal_px`."""
    if focal_px is None:
        return None
    candidates = _parse_dji(xmp.within("drone-dji"), exif, size)
    candidates += _parse_pix4d(xmp.within("pix4d.com", "sensefly.com/camera"), exif, size)
    return next((lens for lens in candidates if _is_plausible(lens, size, focal_px)), None)


def _parse_dji(tags: Properties, exif: dict, size: tuple[int, int]) -> list[LensCalibration]:
    """`DewarpData` is "date;fx,fy,cx,cy,k1,k2,p1,p2,k3", in pixels of the camera's original."""
    values = tags.get_numbers("DewarpData")
    if len(values) != 9 or tags.number("DewarpFlag"):  # 1 if the camera undistorted the image
        return []
    # Some editors rewrite ExifImageWidth when they resize.
    original_widths = (
        number(exif.get(Base.ExifImageWidth)),
        2 * (tags.number("CalibratedOpticalCenterX") or 0),
    )
    lens = LensCalibration(*values)
    return [lens.rescale(size[0] / width) for width in original_widths if width]


def _parse_pix4d(tags: Properties, exif: dict, size: tuple[int, int]) -> list[LensCalibration]:
    """Lengths are millimetres from the top left corner, and the order is k1, k2, k3, p1, p2."""
    focal_mm, centre_mm = tags.number("PerspectiveFocalLength"), tags.get_numbers("PrincipalPoint")
    coefficients = tags.get_numbers("PerspectiveDistortion")
    if not focal_mm or len(centre_mm) != 2 or len(coefficients) != 5:
        return []
    scale, (k1, k2, k3, p1, p2) = get_pixels_per_mm(exif, size), coefficients
    cx, cy = (mm * scale - side / 2 for mm, side in zip(centre_mm, size, strict=True))
    return [LensCalibration(focal_mm * scale, focal_mm * scale, cx, cy, k1, k2, p1, p2, k3)]


def _is_plausible(lens: LensCalibration, size: tuple[int, int], focal_px: float) -> bool:
    return (
        all(f > 0 and abs(math.log(f / focal_px)) < _MAX_FOCAL_MISMATCH for f in (lens.fx, lens.fy))
        and math.hypot(lens.cx, lens.cy) < _MAX_PRINCIPAL_OFFSET * size[0]
        and max(map(abs, (lens.k1, lens.k2, lens.k3))) < 100
        and max(abs(lens.p1), abs(lens.p2)) < 0.05
    )


def _remap_radii(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    radii = np.linalg.norm(points, axis=-1, keepdims=True).clip(1e-9, source[-1])
    return points * np.interp(radii, source, target) / radii
