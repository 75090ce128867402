"""Give each picture of a card to a model that knows its kind of light."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mmaerial.inference.detector import Detector
from mmaerial.review.output import OutputFolder
from mmaerial.sequence.card import Card
from mmaerial.structures.records import ImageRecord

if TYPE_CHECKING:
    from mmaerial.inference.inferencer import AerialInferencer

_THERMAL_MODEL = "thermal"


def detect_on_card(
    card: Card,
    detector: AerialInferencer,
    gsd: Mapping[Path, float],
    output: OutputFolder,
    progress: bool,
) -> list[Detector]:
    """Fills in the card's detections, and returns the models used, the given one first."""
    photos = [photo for photo in card.photos if photo.error is None]
    thermal = [photo for photo in photos if photo.thermal]
    others = [photo for photo in photos if not photo.thermal]
    shares: list[tuple[AerialInferencer, list[ImageRecord]]] = [(detector, photos)]
    if thermal and detector.model.settings.thermal is False:
        shares = [(detector, others), (_thermal_beside(detector), thermal)]
    elif detector.model.settings.thermal and any(tags.thermal for tags in card.metadata):
        # The pixels do not identify every thermal image, but this card's have tags.
        shares = [(detector, thermal)]
        for photo in others:
            photo.error = "it is a colour picture: a colour --model searches both kinds"
    for inferencer, share in shares:
        if paths := [Path(photo.path) for photo in share]:
            results = inferencer.detect_files(paths, output.store, progress, output, flight_gsd=gsd)
            card.take_detections(results.images)
    return [inferencer.model for inferencer, _ in shares]


def _thermal_beside(detector: AerialInferencer) -> AerialInferencer:
    """A user who lowered one model's score wants to see more in the other's pictures too."""
    thermal = type(detector)(_THERMAL_MODEL, device=detector.device)
    share = detector.score / detector.model.settings.score if detector.score else 0
    if share < 1:
        return type(detector)(_THERMAL_MODEL, score=share * thermal.score, device=detector.device)
    return thermal
