"""The scale at which a picture is first looked at, from whatever is known of its resolution."""

import math
from pathlib import Path
from typing import NamedTuple

from mmaerial.errors import InputError
from mmaerial.geo.raster import raster_resolution
from mmaerial.geo.resolution import altitude_resolution
from mmaerial.inference.settings import Settings
from mmaerial.structures.records import ScaleSource

_SCALE_LIMITS = (1 / 64, 8)
MOST_USEFUL_SCALE = 3.5


class ScaleGuess(NamedTuple):
    scale: float
    source: ScaleSource

    @property
    def is_exact(self) -> bool:
        """A height is not: the ground may rise or fall within a photo."""
        return self.source in ("gsd", "georeferencing")

    @property
    def is_too_coarse(self) -> bool:
        """Whether its known resolution leaves an object only a few pixels."""
        return self.source not in ("scale", "search", "usual") and self.scale > MOST_USEFUL_SCALE


def given_scale(settings: Settings, gsd: float | None, scale: float | None) -> ScaleGuess | None:
    """From the user's options, if there are any."""
    if gsd is None:
        return None if scale is None else ScaleGuess(_checked(scale), "scale")
    if scale is not None or settings.gsd is None:
        raise InputError("gsd needs a config with inference.gsd, and excludes scale")
    return ScaleGuess(_checked(gsd / settings.gsd), "gsd")


def usual_scale(settings: Settings) -> ScaleGuess:
    return ScaleGuess(settings.scale, "search" if len(settings.scales) > 1 else "usual")


def guess_scale(settings: Settings, path: Path, flight_gsd: float | None = None) -> ScaleGuess:
    """`flight_gsd` is the metres per pixel that the GPS track and the image motion give."""
    if settings.gsd is None:
        return usual_scale(settings)
    if gsd := raster_resolution(path):
        return ScaleGuess(_checked(_snapped(gsd / settings.gsd)), "georeferencing")
    searches = len(settings.scales) > 1
    if flight_gsd and (searches or settings.trust_altitude):
        # In steps, so that a few more photos do not make all saved work stale.
        steps = round(2 * math.log2(flight_gsd / settings.gsd))
        return ScaleGuess(_checked(2 ** (steps / 2)), "flight")
    if gsd := altitude_resolution(path):
        scale = _snapped(gsd / settings.gsd)
        # Too coarse a look would hide people. A finer one is safe where coarser ones follow it.
        if settings.trust_altitude or (searches and scale > 1.25 * settings.scale):
            return ScaleGuess(_checked(scale), "altitude")
    return usual_scale(settings)


def _snapped(scale: float) -> float:
    """Networks are trained over a range of sizes, and resampling blurs."""
    return 1.0 if abs(math.log(scale)) < 0.2 else scale


def _checked(scale: float) -> float:
    if not _SCALE_LIMITS[0] <= scale <= _SCALE_LIMITS[1]:
        raise InputError(
            f"the model would need pictures scaled by {scale:.3g}, and only 1/64 to 8 is of use; "
            "check the ground resolution (--gsd, in metres per pixel)"
        )
    return scale
