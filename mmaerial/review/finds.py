"""Detections grouped into things on the ground, in the model's order."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mmaerial.review.boxes import box_key
from mmaerial.review.entries import Entry, Verdict
from mmaerial.structures.records import Detection, ImageRecord, Results


class Sighting(NamedTuple):
    image: ImageRecord
    detection: Detection
    key: str


@dataclass(eq=False)
class Find:
    id: int | str  # a number, or a name for what no run here has numbered
    sightings: list[Sighting]  # best first
    # "earlier": the latest search of its images has no box on it.
    origin: Literal["model", "marked", "earlier"] = "model"
    also: list[int | str] = field(default_factory=list)  # ids of finds that a rerun joined to it
    verdict: Verdict = "open"
    disputed: bool = False
    entries: list[Entry] = field(default_factory=list)  # the verdicts and notes in force

    @property
    def best(self) -> Detection:
        return self.sightings[0].detection


def list_sightings(images: Iterable[ImageRecord]) -> list[Sighting]:
    return [Sighting(image, d, box_key(image, d)) for image in images for d in image.detections]


def list_model_names(find: Find, results: Results) -> list[str]:
    """Return the models that detected `find`. One that only reviewers named has none."""
    names = (sighting.image.model or results.model.name for sighting in find.sightings)
    return list(dict.fromkeys(names)) if isinstance(find.id, int) else []


def rank_position(detection: Detection) -> tuple[bool, float]:
    """Sort key that puts the most precise position first. A raster's has no radius."""
    is_camera_position = detection.radius_m is None and detection.position_note is not None
    return detection.lon is None, float("inf") if is_camera_position else detection.radius_m or 0


def copy_position(source: Detection, target: Detection) -> None:
    for name in ("lon", "lat", "radius_m", "position_note"):
        setattr(target, name, getattr(source, name))


def group_finds(results: Results) -> list[Find]:
    """Demoted ones last, otherwise by best score: a thing that one photo shows may matter most."""
    groups: dict[int, list[Sighting]] = defaultdict(list)
    first: dict[str, tuple[int, ImageRecord]] = {}
    for count, sighting in enumerate(list_sightings(results.images), 1):
        own = sighting.detection.find or count, sighting.image
        number, image = first.setdefault(sighting.key, own)
        if image is sighting.image:  # Otherwise it is the same box in a copy of the photo.
            groups[number].append(sighting)
    for seen in groups.values():
        seen.sort(key=lambda s: (s.detection.status == "added", -s.detection.score))
    return sorted(
        (Find(number, seen) for number, seen in groups.items()),
        key=lambda find: (find.best.status == "demoted", -find.best.score, -len(find.sightings)),
    )
