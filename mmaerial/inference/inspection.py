"""Decide which parts of an image a model has searched only poorly."""

import shapely

from mmaerial.inference.resolution import ScaleGuess
from mmaerial.inference.settings import Settings
from mmaerial.io.sources import ImageSource
from mmaerial.sequence.quality import Regions, assess_quality, serialize_regions
from mmaerial.sequence.spectrum import Spectrum, classify_spectrum

_SPECTRUM_REASONS = {
    Spectrum.THERMAL: "it looks thermal: search it with --model thermal",
    Spectrum.GRAY: "it has no colour; if it is thermal, search it with --model thermal",
}


def find_poor_regions(
    source: ImageSource, settings: Settings, guess: ScaleGuess
) -> tuple[str | None, Regions | None]:
    """Return the text for `poorly_searched`, and the regions that were not searched well."""
    spectrum = Spectrum.THERMAL if settings.thermal else classify_spectrum(source)
    quality = assess_quality(source, spectrum is Spectrum.THERMAL)
    whole_image_reasons = {}
    if guess.is_too_coarse:
        whole_image_reasons["coarse"] = "it is too coarse"
    if settings.thermal is False and spectrum is not Spectrum.COLOR:
        whole_image_reasons[spectrum.value] = _SPECTRUM_REASONS[spectrum]
    bounds = shapely.box(-0.5, -0.5, source.width - 0.5, source.height - 0.5)
    regions = quality.get_regions() | dict.fromkeys(whole_image_reasons, bounds)
    reasons = filter(None, [*whole_image_reasons.values(), quality.describe_flaws()])
    return "; ".join(reasons) or None, serialize_regions(regions)
