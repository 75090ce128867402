"""The results that an output directory accumulates over runs and cards, keyed by image content."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from pathlib import PureWindowsPath

from pydantic import BaseModel

from mmaerial.review.boxes import box_key, photo_id
from mmaerial.review.finds import Sighting, copy_position, list_sightings, rank_position
from mmaerial.review.numbering import Earlier, number_finds
from mmaerial.structures.records import Detection, ImageRecord, Results

FORMAT_VERSION = 1
_GEOREFERENCE_FIELDS = ("lon", "lat", "taken", "camera", "flight", "thermal", "ground")


class Operation(BaseModel):
    version: int = FORMAT_VERSION
    origin: str = ""  # identifies the computer and directory that wrote this snapshot
    ancestors: list[str] = []  # ids of the snapshots that this one supersedes
    lineage: list[str] = []  # those of `ancestors` whose find numbers it continues
    results: Results = Results(images=[])  # the latest record of each image
    earlier: Earlier = Earlier()
    # From a hash of the inputs and settings that a record was computed from, to its `photo_id`.
    input_keys: dict[str, str] = {}

    def add_run(self, run: Results, accepted_keys: Collection[str] = ()) -> None:
        """Merge `run` in, and set each of its detections' `find` to the persistent number.

        Args:
            accepted_keys: Box keys. When finds are joined, the accepted one keeps its number.
        """
        previous, models = self.results, {model.name: model for model in self.results.models}
        if previous.model.name != run.model.name:
            for image in previous.images + self.earlier.images:
                image.model = image.model or previous.model.name
        searched = {photo_id(image): image for image in previous.images if image.error is None}
        # An image that cannot be read now keeps the record from when it could.
        added = [i for i in run.images if i.error is None or photo_id(i) not in searched]
        added = _drop_duplicate_imports(added, searched.values())
        retained = _select_retained(previous.images, added)
        self.earlier = number_finds(added, retained, previous.images, self.earlier, accepted_keys)
        _renumber_flights(run.images, searched, retained)

        retained_ids = {photo_id(image) for image in retained if image.error is None}
        records = [_merge_record(i, searched.get(photo_id(i)), retained_ids) for i in added]
        for image in records + retained:
            for detection in image.detections:
                detection.find = self.earlier.now_called(detection.find or 0)
        _share_evidence(records, retained)
        images = _interleave(previous.images, retained, records)

        used = {image.model for image in images + self.earlier.images}
        used -= {model.name for model in run.models}
        other_models = run.models[1:] + [model for name, model in models.items() if name in used]
        self.results = Results(model=run.model, other_models=other_models or None, images=images)
        self._drop_input_keys(added)

    def merge_fork(self, fork: Operation) -> None:
        """Add the finds of a snapshot that diverged from this one. This one's numbers stay."""
        own_results = self.results.model_copy(deep=True)
        first_new, dismissed = self.earlier.next_number, set(fork.earlier.dismissed)
        for image in fork.earlier.images:
            listed = [
                detection
                for detection in image.detections
                if fork.earlier.now_called(detection.find or 0) not in dismissed
            ]
            if listed:
                record = image.model_copy(update={"detections": listed})
                self.add_run(fork.results.model_copy(update={"images": [record]}))
        self.add_run(fork.results)
        self.add_run(own_results)
        if self.earlier.next_number > first_new:
            self.earlier.first_new = first_new

    def remove_images(self, images: Sequence[ImageRecord]) -> None:
        """Unlist `images`, and the finds that only they show. Accepted finds stay listed."""
        removed = {id(image) for image in images}
        previous = self.results.images
        self.results.images = [image for image in previous if id(image) not in removed]
        self.earlier = number_finds([], self.results.images, previous, self.earlier, ())
        remaining = {photo_id(image) for image in self.results.images}
        self._dismiss(s for s in self._list_earlier() if photo_id(s.image) not in remaining)
        self._drop_input_keys(images)

    def remove_earlier_finds(self) -> None:
        """Unlist the finds that only earlier runs detected. Accepted finds stay listed."""
        self._dismiss(self._list_earlier())

    def _drop_input_keys(self, images: Iterable[ImageRecord]) -> None:
        image_ids = set(map(photo_id, images))
        self.input_keys = {key: i for key, i in self.input_keys.items() if i not in image_ids}

    def _list_earlier(self) -> list[Sighting]:
        return list_sightings(self.earlier.images)

    def _dismiss(self, sightings: Iterable[Sighting]) -> None:
        numbers = {self.earlier.get_number(sighting) for sighting in sightings}
        numbers -= {d.find for image in self.results.images for d in image.detections}
        self.earlier.dismissed = sorted(numbers.union(self.earlier.dismissed))


def get_source_stem(image: ImageRecord) -> str:
    """Return the path of the file that `image` came from, without its suffix."""
    return os.path.splitext(image.video or image.path)[0]


def _drop_duplicate_imports(
    images: Sequence[ImageRecord], searched: Iterable[ImageRecord]
) -> list[ImageRecord]:
    """An unreadable image has no hash, so its imported detections are matched by path."""
    known = {(image.path, *d.polygon) for image in searched for d in image.detections}

    def drop_duplicates(image: ImageRecord) -> ImageRecord:
        detections = [d for d in image.detections if (image.path, *d.polygon) not in known]
        return image.model_copy(update={"detections": detections})

    return [drop_duplicates(i) if i.error and not i.sha256 else i for i in images]


def _select_retained(
    previous: Sequence[ImageRecord], added: Sequence[ImageRecord]
) -> list[ImageRecord]:
    """Return the records in `previous` that no record in `added` supersedes."""
    searched_ids = {photo_id(image) for image in added if image.error is None}
    by_path = {image.path: image for image in added}
    by_stem = {get_source_stem(image): image for image in added}
    # Cards reuse paths. A directory is on the same card if one of its images was searched again.
    is_same_card: dict[PureWindowsPath, bool] = defaultdict(bool)
    for image in previous:
        if image.error is None:
            directory = PureWindowsPath(image.video or image.path).parent
            is_same_card[directory] |= photo_id(image) in searched_ids

    def is_superseded(image: ImageRecord) -> bool:
        if image.error is None or image.sha256 in searched_ids:
            return photo_id(image) in searched_ids
        # A searched a.jpg also settles a.jpg.part and a.dng, and a searched a.mp4 its a.srt.
        stem = get_source_stem(image)
        retry = by_path.get(image.path) or by_path.get(stem) or by_stem.get(stem)
        if retry is None:
            return False
        if image.taken and retry.taken:
            return image.taken == retry.taken
        is_same_failure = (image.sha256, image.error) == (retry.sha256, retry.error)
        return is_same_failure or is_same_card.get(PureWindowsPath(image.path).parent, True)

    return [image for image in previous if not is_superseded(image)]


def _interleave(
    previous: Sequence[ImageRecord], retained: Sequence[ImageRecord], added: Sequence[ImageRecord]
) -> list[ImageRecord]:
    """Keep the order of `previous`, and put each new image after its predecessor in `added`."""
    indices = {photo_id(image): index for index, image in enumerate(previous)}
    known = [indices[photo_id(image)] for image in added if photo_id(image) in indices]
    index = min(known, default=len(previous))
    keyed = [(indices[photo_id(image)], image) for image in retained]
    for image in added:
        index = max(index, indices.get(photo_id(image), index))
        keyed.append((index, image))
    return [image for _, image in sorted(keyed, key=lambda pair: pair[0])]


def _renumber_flights(
    images: Sequence[ImageRecord], searched: dict[str, ImageRecord], retained: Sequence[ImageRecord]
) -> None:
    """Each run numbers its flights from 1; keep them distinct from those of retained images."""
    if not (used := {image.flight for image in retained if image.flight}):
        return
    numbers = {
        image.flight: old.flight
        for image in images
        if (old := searched.get(photo_id(image))) and old.flight
    }
    unused = count(max([*used, *numbers.values()]) + 1)
    for image in images:
        if image.flight:
            image.flight = numbers[image.flight] = numbers.get(image.flight) or next(unused)


def _merge_record(new: ImageRecord, old: ImageRecord | None, retained_ids: set[str]) -> ImageRecord:
    """Return a copy of `new`, completed with what an earlier run with more context knew."""
    record = new.model_copy(update={"detections": [d.model_copy() for d in new.detections]})
    if old is None:
        return record
    absent = {key: matrix for key, matrix in (old.overlaps or {}).items() if key in retained_ids}
    has_new_overlap = bool((new.overlaps or {}).keys() - (old.overlaps or {}).keys())
    has_less_context = bool(absent) and not has_new_overlap
    if absent:
        record.overlaps, record.registered = absent | (new.overlaps or {}), True
    if old.ground and (has_less_context or not new.ground):
        for name in _GEOREFERENCE_FIELDS:
            setattr(record, name, getattr(old, name))
        if has_less_context and new.model != old.model and new.ground:
            record.footprint = new.footprint  # It depends on the model's resolution.
        else:
            record.footprint = None if record.is_wholly_poor else old.footprint
    old_detections = {box_key(old, detection): detection for detection in old.detections}
    for detection in record.detections:
        known = old_detections.get(box_key(record, detection))
        if known and (has_less_context or detection.lon is None):
            copy_position(min(detection, known, key=rank_position), detection)
        if known and has_less_context and known.find == detection.find and known.status != "added":
            detection.status, detection.reason = known.status, known.reason
    return record


def _share_evidence(records: Sequence[ImageRecord], retained: Sequence[ImageRecord]) -> None:
    """Give all sightings of a find that spans this run and retained images its best position."""
    retained_by_find: dict[int | None, list[Detection]] = defaultdict(list)
    new_by_find: dict[int | None, list[Detection]] = defaultdict(list)
    for images, by_find in ((retained, retained_by_find), (records, new_by_find)):
        for detection in (detection for image in images for detection in image.detections):
            by_find[detection.find].append(detection)
    for number in new_by_find.keys() & retained_by_find.keys():
        detections = new_by_find[number] + retained_by_find[number]
        best = min(detections, key=rank_position)
        confirmed = next((d for d in detections if d.status == "confirmed"), None)
        for detection in detections:
            if detection.radius_m or rank_position(detection) != rank_position(best):
                copy_position(best, detection)
            if confirmed and detection.status in ("unconfirmed", "demoted"):
                detection.status, detection.reason = confirmed.status, confirmed.reason
