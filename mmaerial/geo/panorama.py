"""Stitched panoramas, as Google's Photo Sphere XMP (GPano) describes them."""

import math
from dataclasses import dataclass

import numpy as np

from mmaerial.geo.makers import Fields
from mmaerial.geo.xmp import Xmp


@dataclass(frozen=True)
class Panorama:
    """The part of the sphere that an image shows, in radians from the direction of its pose.

    Attributes:
        top_left: The azimuth of the left edge, and the depression of the top edge.
        extent: The horizontal and vertical field of view.
        is_equirectangular: Pixels of other projections are not located.
    """

    top_left: tuple[float, float]
    extent: tuple[float, float]
    is_equirectangular: bool

    def compute_directions(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Return (n, 3) unit vectors (right, down, forward) for (n, 2) pixels."""
        azimuth, depression = (self.top_left + (pixels + 0.5) / size * self.extent).T
        horizontal = np.cos(depression)
        return np.column_stack(
            [horizontal * np.sin(azimuth), np.sin(depression), horizontal * np.cos(azimuth)]
        )


def read_panorama_fields(xmp: Xmp, size: tuple[int, int]) -> Fields:
    """Return the `PhotoMetadata` fields of a panorama, which replace the gimbal's angles."""
    tags = xmp.within("ns.google.com/photos/1.0/panorama", "gpano")
    if "ProjectionType" not in tags:
        return {}

    def get_value(name: str, default: float) -> float:
        return tags.number(name) or default

    width = get_value("CroppedAreaImageWidthPixels", size[0])
    height = get_value("CroppedAreaImageHeightPixels", size[1])
    full_width = get_value("FullPanoWidthPixels", width)
    full_height = get_value("FullPanoHeightPixels", full_width / 2)
    left = get_value("CroppedAreaLeftPixels", 0) / full_width
    top = get_value("CroppedAreaTopPixels", 0) / full_height
    # An image that was cropped without an update of its tags has another aspect ratio.
    is_consistent = math.isclose(width / height, size[0] / size[1], rel_tol=0.02)
    panorama = Panorama(
        (math.tau * (left - 0.5), math.pi * (top - 0.5)),
        (math.tau * width / full_width, math.pi * height / full_height),
        tags["ProjectionType"].casefold() == "equirectangular" and is_consistent,
    )
    return {
        "panorama": panorama,
        # Exactly 0 cannot be told from the default of a stitcher that has no compass.
        "yaw": tags.number("PoseHeadingDegrees") or None,
        "pitch": get_value("PosePitchDegrees", 0),
        "roll": get_value("PoseRollDegrees", 0),
        "bank": None,
        "range_m": None,
    }
