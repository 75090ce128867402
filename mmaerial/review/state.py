"""A run's finds with all that reviewers have said of them."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np

from mmaerial.io.store import fingerprint
from mmaerial.review.boxes import Successor, bounds_of, by_photo, photo_id, photo_of, successors
from mmaerial.review.entries import ACCEPTING, Entry, in_force
from mmaerial.review.finds import Find, Sighting, group_finds, list_sightings
from mmaerial.review.ground import contains_pixel, locate
from mmaerial.review.numbering import Earlier
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection, Results

# A wrong Reject would hide a person, so it needs more overlap than an Accept to pass to a new box.
_REJECT_IOU = 0.3
_VERDICT_ORDER = {"accepted": 0, "open": 1, "rejected": 2}


class ReviewState:
    def __init__(
        self, results: Results, entries: Iterable[Entry] = (), earlier: Earlier | None = None
    ) -> None:
        self.results, self.earlier = results, earlier or Earlier()
        current = group_finds(results)
        self._numbered = {find.id: find for find in current}
        lost = {n: f for n, f in self.earlier.group_finds().items() if n not in self._numbered}
        self._dismissed = {n: lost.pop(n) for n in self.earlier.dismissed if n in lost}
        self._numbered |= {find.id: find for find in lost.values()}
        self.detected = current + sorted(lost.values(), key=lambda find: -find.best.score)
        # Of two records of one photo, the one that was searched counts, and then this run's first.
        records = sorted(results.images + self.earlier.images, key=lambda i: i.error is not None)
        self.photos = {photo_id(image): image for image in reversed(records)}
        self.entries: dict[str, Entry] = {}
        self.log: list[Entry] = []  # the same events, in the order of arrival
        self.carried: dict[str, list[str]] = {}  # by entry: the boxes that stand for its own
        self.accepted: set[Find] = set()
        self.accepted_revision = 0  # counts the changes that affect the accepted finds
        self.missed: set[Find] = set()  # accepted, and not detected by the latest run
        self._find_of = {s.key: find for find in self.detected for s in find.sightings}
        self._undetected: list[Find] = []
        self._ranks = {find: index for index, find in enumerate(self.detected)}
        self._on_box: dict[str, list[Entry]] = defaultdict(list)
        self._undone: set[str] = set()
        self._strays: dict[str, Entry] = {}  # events that belong to no find
        self._stray_accept_count: int | None = 0
        self._mark_aliases: dict[str, str] = {}  # from a mark's key to the box that detects it
        for number in self.earlier.joined:
            if find := self._numbered.get(self.earlier.now_called(number)):
                find.also.append(number)
        self.add(entries)

    @property
    def undetected(self) -> list[Find]:
        """What was marked, or accepted in another run, unless that was undone."""
        return [find for find in self._undetected if self._is_listed(find)]

    @property
    def finds(self) -> list[Find]:
        """Accepted ones first and rejected ones last, otherwise in the model's order."""
        return sorted(self.undetected + self.detected, key=lambda f: _VERDICT_ORDER[f.verdict])

    @property
    def accepted_elsewhere(self) -> int:
        """How many Accepts are on photos that no run in this folder has had."""
        if self._stray_accept_count is None:
            strays = in_force(list(self._strays.values()), self._undone)
            self._stray_accept_count = sum(entry.kind in ACCEPTING for entry in strays)
        return self._stray_accept_count

    def list_accepted(self) -> list[Find]:
        """Return the accepted finds in the order of `finds`."""
        return sorted(self.accepted.copy(), key=self._ranks.__getitem__)

    def list_undetected(self, entries: Iterable[Entry]) -> list[Find]:
        """Return the finds in `undetected` that `entries` affect."""
        finds = (find for find in self._get_affected_finds(entries) if self._ranks[find] < 0)
        return sorted(filter(self._is_listed, finds), key=self._ranks.__getitem__)

    def is_on_known_image(self, entry: Entry) -> bool:
        image_ids = [entry.photo] if entry.photo else list(map(photo_of, entry.boxes))
        return not image_ids or any(image_id in self.photos for image_id in image_ids)

    def is_outside_image(self, entry: Entry) -> bool:
        """Check whether `entry` is a mark whose centre is outside its image."""
        image = self.photos.get(photo_of(entry.boxes[0])) if entry.kind == "mark" else None
        if image is None or image.width is None:
            return False
        return not contains_pixel(image, *_get_centre(entry.boxes[0]))

    def add(self, entries: Iterable[Entry]) -> None:
        """In any order and any number of times, with the same result."""
        new = {entry.id: entry for entry in entries if entry.id not in self.entries}
        self.entries |= new
        for entry in sorted(new.values(), key=lambda entry: (entry.time, entry.id)):
            if entry.kind == "mark" and not self._attach_mark(entry):
                self._keep(entry.boxes[0], entry, entry.name or "")
        unknown = {key for e in new.values() for key in e.boxes if key not in self._find_of}
        unknown = {key for key in unknown if key not in self._mark_aliases}
        moved = successors(unknown, self._detected_boxes) if unknown else {}
        for entry in new.values():
            self._place(entry, moved)
        for find in self._get_affected_finds(new.values()):
            self._judge(find)
        self.log += new.values()

    @cached_property
    def _detected_boxes(self) -> dict[str, list[str]]:
        return by_photo(s.key for find in self.detected for s in find.sightings)

    @cached_property
    def _earlier_boxes(self) -> dict[str, Sighting]:
        return {sighting.key: sighting for sighting in list_sightings(self.earlier.images)}

    def _is_listed(self, find: Find) -> bool:
        return any(e.kind in ACCEPTING and e.id not in self._undone for e in self._about(find))

    def _get_affected_finds(self, entries: Iterable[Entry]) -> set[Find]:
        targets = (self.entries.get(entry.undoes or "", entry) for entry in entries)
        return {find for entry in targets for find in self._finds_of(entry)}

    def _attach_mark(self, mark: Entry) -> bool:
        """Join `mark` to a box that detects the marked object, and return whether there is one.

        The box must contain the mark's centre, in its image or a registered one, have a similar
        size, and be neither a box that the author saw there nor taken by another mark.
        """
        key, image = mark.boxes[0], self.photos.get(photo_of(mark.boxes[0]))
        if key in self._find_of or key in self._mark_aliases or image is None:
            return key in self._mark_aliases
        excluded = {box.key for box in successors(mark.beside, self._detected_boxes).values()}
        excluded.update(self._mark_aliases.values())
        left, top, right, bottom = bounds_of(key)
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
        homographies = {photo_id(image): np.eye(3).tolist()} | (image.overlaps or {})
        for image_id, matrix in homographies.items():
            projected = project(np.array(matrix), corners)
            if not (np.abs(projected) < 1e8).all():
                continue
            bounds = np.concatenate([projected.min(0), projected.max(0)]).round().astype(int)
            probe = f"{image_id}:{','.join(map(str, bounds))}"
            box = successors([probe], self._detected_boxes).get(probe)
            if box is None or box.key in excluded or not _contains_centre(box.key, probe):
                continue
            find = self._find_of[box.key]
            # A find whose box in the mark's own image is elsewhere is another object.
            is_elsewhere = image_id != photo_id(image) and any(
                photo_of(sighting.key) == photo_id(image) for sighting in find.sightings
            )
            if not is_elsewhere and _is_same_category(mark, find):
                self._mark_aliases[key] = box.key
                find.also.append(mark.name or "")
                return True
        return False

    def _place(self, entry: Entry, moved: dict[str, Successor]) -> None:
        if entry.kind == "undo":
            self._undone.add(entry.undoes or "")
            if entry.undoes in self._strays:
                self._stray_accept_count = None
            return
        self.carried[entry.id] = [
            moved[key].key
            for key in entry.boxes
            if key in moved and self._passes(entry, moved[key])
        ] + [self._mark_aliases[key] for key in entry.boxes if key in self._mark_aliases]
        if entry.kind == "accepted" and not self._finds_of(entry):
            for key in entry.boxes:
                self._keep(key, entry, self._earlier_name(key, entry))
        for key in self._keys(entry):
            self._on_box[key].append(entry)
        if entry.boxes and not self.is_on_known_image(entry):
            self._strays[entry.id], self._stray_accept_count = entry, None

    def _passes(self, entry: Entry, successor: Successor) -> bool:
        if entry.kind != "rejected":
            return True
        # What was rejected as a vehicle may yet be a person.
        is_same_category = _is_same_category(entry, self._find_of[successor.key])
        return is_same_category and successor.iou >= _REJECT_IOU

    def _earlier_name(self, key: str, entry: Entry) -> int | str:
        if known := self._earlier_boxes.get(key):
            return self.earlier.get_number(known)
        return f"X{fingerprint(entry.boxes[0])[:5].upper()}"

    def _keep(self, key: str, entry: Entry, name: int | str) -> None:
        """See that an accepted box which this run does not have belongs to a find."""
        image = self.photos.get(photo_of(key))
        if key in self._find_of or image is None:
            return
        find = None if entry.kind == "mark" else self._numbered.get(name)
        if find is None:
            origin: Literal["marked", "earlier"] = "marked" if entry.kind == "mark" else "earlier"
            dismissed = self._dismissed.get(name) if isinstance(name, int) else None
            find = self._numbered[name] = dismissed or Find(name, [], origin)
            self._find_of |= {sighting.key: find for sighting in find.sightings}
            self._ranks[find] = len(self._undetected) - sys.maxsize  # before the detected ones
            self._undetected.append(find)
        if isinstance(name, int):  # Other boxes represent this find.
            self.carried[entry.id].append(find.sightings[0].key)
            return
        left, top, right, bottom = map(float, bounds_of(key))
        polygon = [(left, top), (right, top), (right, bottom), (left, bottom)]
        detection = Detection(label=entry.label or "object", score=0, polygon=polygon)
        locate(image, detection)
        find.sightings.append(Sighting(image, detection, key))
        self._find_of[key] = find

    def _keys(self, entry: Entry) -> list[str]:
        return entry.boxes + self.carried.get(entry.id, [])

    def _finds_of(self, entry: Entry) -> set[Find]:
        return {self._find_of[key] for key in self._keys(entry) if key in self._find_of}

    def _about(self, find: Find) -> list[Entry]:
        entries = {e.id: e for s in find.sightings for e in self._on_box.get(s.key, [])}
        return sorted(entries.values(), key=lambda entry: (entry.time, entry.id))

    def _judge(self, find: Find) -> None:
        """One Accept outweighs any Reject, and a Reject holds only for what its author saw.

        page/verdicts.js does the same for a page that has no server.
        """
        find.entries = in_force(self._about(find), self._undone)
        rejected = {key for e in find.entries if e.kind == "rejected" for key in self._keys(e)}
        accepted = any(entry.kind in ACCEPTING for entry in find.entries)
        unseen = any(
            s.key not in rejected and s.detection.status != "added" for s in find.sightings
        )
        find.disputed = accepted and bool(rejected)
        find.verdict = "accepted" if accepted else "rejected" if rejected and not unseen else "open"
        self.accepted_revision += accepted or find in self.accepted
        (self.accepted.add if accepted else self.accepted.discard)(find)
        (self.missed.add if accepted and find.origin == "earlier" else self.missed.discard)(find)


def _is_same_category(entry: Entry, find: Find) -> bool:
    return entry.label is None or (entry.label == "person") == (find.best.label == "person")


def _get_centre(key: str) -> tuple[float, float]:
    left, top, right, bottom = bounds_of(key)
    return (left + right) / 2, (top + bottom) / 2


def _contains_centre(outer_key: str, inner_key: str) -> bool:
    (left, top, right, bottom), (x, y) = bounds_of(outer_key), _get_centre(inner_key)
    return left <= x <= right and top <= y <= bottom
