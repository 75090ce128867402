"""The folder that a run writes."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmaerial.io.files import OUTPUT_MARKER, claim_folder, write_file
from mmaerial.io.sources import ImageSource
from mmaerial.io.store import Store, fingerprint
from mmaerial.review.boxes import photo_id
from mmaerial.review.derived import (
    DerivedFiles,
    has_signature,
    record_image_checksums,
    remove_damaged_images,
    validate_no_user_files,
)
from mmaerial.review.exports import HANDOVER, Exports
from mmaerial.review.format_1 import reconciled
from mmaerial.review.ground import place_mosaic
from mmaerial.review.label_exports import to_coco, to_dota
from mmaerial.review.layout import Layout, fitting, views_folder
from mmaerial.review.notices import about
from mmaerial.review.operation import Operation
from mmaerial.review.pictures import OVERVIEW, annotated, encode, write_views
from mmaerial.review.review_page import render_page
from mmaerial.review.reviews import EventLog
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.review.state import ReviewState
from mmaerial.structures.records import Detection, ImageRecord, Results

_logger = logging.getLogger(__name__)


class OutputFolder(Layout):
    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        super().__init__(folder, inputs)
        self.store, self.derived = Store(folder / ".progress"), DerivedFiles(folder)
        has_output = (folder / ".review").is_dir() or has_signature(folder / "review.html")
        if not has_output and not (folder / "crops" / OUTPUT_MARKER).exists():
            validate_no_user_files(folder)
        for directory in (folder / name for name in ("annotated", "crops", "dota", HANDOVER)):
            if has_output and not (directory / OUTPUT_MARKER).exists():
                write_file(directory / OUTPUT_MARKER, "")  # A copy may drop hidden files.
            claim_folder(directory)

    def picture(self, record: ImageRecord) -> str:
        """Cards reuse file names, so a name that another image owns gets a content hash."""
        name = super().picture(record)
        if self.store.get("owner", name) in (None, record.sha256):
            return name
        return f"{name.removesuffix('.jpg')}.{photo_id(record)[:8]}.jpg"

    def is_drawn(self, record: ImageRecord) -> bool:
        picture, views = self.picture(record), self.folder / views_folder(record)
        if remove_damaged_images(views) or self.store.get(picture) != _appearance(record):
            return False
        return (self.folder / picture).exists() and (views / OVERVIEW).exists()

    def draw(self, source: ImageSource, record: ImageRecord) -> None:
        """Write a photo's pictures. They show no status or number, which come later."""
        name = self.picture(record)
        if self.store.get(name):
            self.store.put(None, name)  # a kill from here on must not look finished
        views, detections = self.folder / views_folder(record), _detected(record)
        overview = write_views(views, source, detections)
        if detections:
            picture = encode(annotated(overview, source.width, detections))
        else:
            picture = (views / OVERVIEW).read_bytes()
        self.store.put(record.sha256, "owner", name)
        write_file(self.folder / name, picture)
        record_image_checksums(views, [self.folder / name])
        self.store.put(_appearance(record), name)

    def publish(self, results: Results, input_keys: Mapping[str, str] | None = None) -> Results:
        """Add `results` to the directory, rewrite its derived files, and return all its results.

        In `results`, a `find` that is set becomes the lasting number, and mosaics get `ground`.

        Args:
            input_keys: Stored as `Operation.input_keys`.
        """
        ungrouped = [d for image in results.images for d in image.detections if d.find is None]
        event_log, snapshots = EventLog(self.folder), SnapshotStore(self.folder)
        entries = reconciled(event_log.scan())
        accepted = {key for entry in entries if entry.kind == "accepted" for key in entry.boxes}
        for image in results.images:
            place_mosaic(image)
        operation = snapshots.load() or Operation()
        operation.add_run(results, accepted)
        operation.input_keys |= input_keys or {}
        snapshots.save(operation)
        state = ReviewState(operation.results, entries, operation.earlier)
        event_log.repair(state.is_on_known_image)
        exports = Exports(state, self.folder)
        files = exports.results() | exports.accepted() | exports.searched_ground()
        files |= exports.all_finds() | {"review.html": render_page(exports.page.whole())}
        for name, content in files.items():
            self.derived.write(name, content)
        self._log_warnings(snapshots.warnings + event_log.problems)
        for detection in ungrouped:  # `detect` returns the same with or without a folder.
            detection.find = None
        return operation.results

    def publish_labels(self, results: Results) -> None:
        """Write coco.json and one DOTA file for each picture that was searched."""
        searched = [image for image in results.images if image.error is None]
        images = [(self.name(i), i, [(d, False) for d in i.detections]) for i in searched]
        self.derived.write("coco.json", to_coco(images, about(results)))
        stems = Counter(os.path.splitext(name)[0] for name, *_ in images)
        written = set()
        for name, _, labels in images:
            stem = os.path.splitext(name)[0]
            written.add(file := f"dota/{fitting(stem if stems[stem] == 1 else name)}.txt")
            self.derived.write(file, to_dota(labels))
        # Only what an earlier run listed is removed: anything else there is the user's.
        for stale in set(self.store.get("dota") or []) - written:
            (self.folder / stale).unlink(missing_ok=True)
        self.store.put(sorted(written), "dota")
        self._log_warnings([])

    def _log_warnings(self, warnings: list[str]) -> None:
        for warning in warnings + self.derived.warnings:
            _logger.warning(warning)
        self.derived.warnings.clear()


def _detected(record: ImageRecord) -> list[Detection]:
    return [detection for detection in record.detections if detection.status != "added"]


def _appearance(record: ImageRecord) -> str:
    return fingerprint(record.sha256, sorted((d.polygon, d.score) for d in _detected(record)))
