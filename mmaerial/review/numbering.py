"""Numbers that keep their meaning from run to run, and the boxes that later runs no longer have."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from mmaerial.review.boxes import by_photo, photo_id, successors
from mmaerial.review.finds import (
    Find,
    Sighting,
    copy_position,
    group_finds,
    list_sightings,
    rank_position,
)
from mmaerial.review.mosaics import match_mosaic_detections
from mmaerial.structures.records import ImageRecord, Results


class Earlier(BaseModel):
    """Verdicts may come in long after a rerun, so every box is kept, not only accepted ones."""

    version: int = 1
    images: list[ImageRecord] = []  # each with its boxes that the current results do not have
    joined: dict[int, int] = {}  # from a number that is out of use to the find that took it in
    dismissed: list[int] = []  # numbers that the user removed; listed only if accepted
    next_number: int = 1
    first_new: int | None = None  # the lowest number that the latest run with new finds assigned

    def now_called(self, number: int) -> int:
        while number in self.joined:
            number = self.joined[number]
        return number

    def get_number(self, sighting: Sighting) -> int:
        return self.now_called(sighting.detection.find or 0)

    def group_finds(self) -> dict[int, Find]:
        """Return a find for each number, with its latest box per image and its best position."""
        groups = defaultdict(list)
        for sighting in list_sightings(self.images):
            groups[self.get_number(sighting)].append(sighting)
        finds = {}
        for number, sightings in groups.items():
            best = min((sighting.detection for sighting in reversed(sightings)), key=rank_position)
            detected = [s for s in sightings if s.detection.status != "added"] or sightings
            latest = {photo_id(sighting.image): sighting for sighting in detected}
            find = finds[number] = Find(number, [], "earlier")
            for image, detection, key in sorted(latest.values(), key=lambda s: -s.detection.score):
                copy = detection.model_copy(update={"status": None, "reason": None})
                copy_position(best, copy)
                find.sightings.append(Sighting(image, copy, key))
        return finds


def number_finds(
    added: list[ImageRecord],
    retained: list[ImageRecord],
    previous: list[ImageRecord],
    earlier: Earlier,
    accepted: Collection[str],
) -> Earlier:
    """Set `find` on the detections in `added`, and return the updated history.

    Args:
        added: The records of a run.
        retained: The records in `previous` that stay in the results.
        previous: The results before that run.
        accepted: Keys of boxes. Where finds are joined, an accepted one's number stays.
    """
    known = {sighting.key: sighting for sighting in list_sightings(earlier.images + previous)}
    old_numbers = {key: earlier.get_number(sighting) for key, sighting in known.items()}
    sightings = list_sightings(added)
    aliases = _group_mosaic_detections(sightings, added, retained)
    finds = group_finds(Results(images=added))
    indices = {s.key: index for index, find in enumerate(finds) for s in find.sightings}
    alias_indices = {key: indices[new_key] for key, new_key in aliases.items()}
    numbers, joined = _inherited(old_numbers, alias_indices | indices, accepted)
    new_indices = [index for index in range(len(finds)) if index not in numbers]
    numbers |= {index: earlier.next_number + offset for offset, index in enumerate(new_indices)}
    for sighting in sightings:
        sighting.detection.find = numbers[indices[sighting.key]]

    current_keys = indices.keys() | {sighting.key for sighting in list_sightings(retained)}
    lost = [sighting for key, sighting in known.items() if key not in current_keys]
    return Earlier(
        images=_build_records(lost, earlier.images + previous, retained + added),
        joined=earlier.joined | joined,
        dismissed=sorted(set(earlier.dismissed) - set(numbers.values())),
        next_number=earlier.next_number + len(new_indices),
        first_new=earlier.next_number if new_indices and previous else earlier.first_new,
    )


def _group_mosaic_detections(
    sightings: Sequence[Sighting], added: list[ImageRecord], retained: list[ImageRecord]
) -> dict[str, str]:
    """Give ungrouped `sightings` of one object a common `find`.

    Returns:
        For each box in `retained` that shows such an object, the key of one of its new boxes.
    """
    ungrouped = {id(s.detection) for s in sightings if s.detection.find is None}
    aliases: dict[str, str] = {}
    for index, group in enumerate(match_mosaic_detections(retained + added) if ungrouped else []):
        if new := [sighting for sighting in group if id(sighting.detection) in ungrouped]:
            aliases |= {sighting.key: new[0].key for sighting in group}
            for sighting in new:
                sighting.detection.find = -1 - index
    return aliases


def _inherited(
    old_numbers: dict[str, int], place: dict[str, int], accepted: Collection[str]
) -> tuple[dict[int, int], dict[int, int]]:
    """The old number for each place in the ranking that has one, and the numbers joined to them."""
    moved = successors(old_numbers.keys() - place.keys(), by_photo(place) if old_numbers else {})
    # A box that already has a number was a separate find, and does not absorb a lost neighbour.
    moved = {key: box for key, box in moved.items() if box.key not in old_numbers}
    claims = sorted(
        (key not in place, key not in accepted, number, place[new])
        for key, number in old_numbers.items()
        if (new := key if key in place else moved[key].key if key in moved else None)
    )
    numbers: dict[int, int] = {}
    taken = set()
    for *_, number, index in claims:
        if index not in numbers and number not in taken:
            numbers[index] = number
            taken.add(number)
    return numbers, {number: numbers[i] for *_, number, i in claims if number not in taken}


def _build_records(
    lost: list[Sighting], old: list[ImageRecord], current: list[ImageRecord]
) -> list[ImageRecord]:
    """Group `lost` by image and model. A removed image is kept too, as it may have marks."""
    present = {photo_id(image) for image in current if image.error is None}
    removed = [image for image in old if image.error is None and photo_id(image) not in present]
    latest = {(photo_id(i), i.model): i for i in removed + [sighting.image for sighting in lost]}
    records = {
        key: image.model_copy(update={"detections": [], "overlaps": None})
        for key, image in latest.items()
    }
    for image, detection, _ in lost:
        records[photo_id(image), image.model].detections.append(detection)
    return list(records.values())
