"""An output directory under review: events go to disk at once, and the exports follow them."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from threading import RLock
from typing import Any

from mmaerial.errors import InputError, WriteError
from mmaerial.review.entries import Entry
from mmaerial.review.exports import Exports, Files
from mmaerial.review.format_1 import reconciled
from mmaerial.review.ground import place_mosaic
from mmaerial.review.layout import views_folder
from mmaerial.review.learning import Learner, get_features
from mmaerial.review.output import OutputFolder
from mmaerial.review.page_data import MAX_FINDS_SHOWN
from mmaerial.review.review_page import render_page
from mmaerial.review.reviews import EventLog
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.review.state import ReviewState
from mmaerial.review.tiles import draw_missing_views

# Up to this many accepted finds, a request rewrites `handover/` itself. With more it is left to
# `write_exports`, so that the cost of an Accept is bounded.
_MAX_SYNCHRONOUS_EXPORT_FINDS = 20


class LiveReview:
    """Its methods may be called from any thread.

    `_lock` guards the state and is held only briefly. Work that grows with the directory, such as
    scanning, ranking and exporting, runs outside it.
    """

    state: ReviewState
    _learner: Learner
    _order: tuple[object, list[int | str] | None]  # a log position, and the ranking at it

    def __init__(self, folder: Path, photos: Path | None = None) -> None:
        self.folder, self.photos = folder.absolute(), photos
        self._event_log, self._snapshots = EventLog(self.folder), SnapshotStore(self.folder)
        self._lock, self._scan_lock, self._ranking_lock = RLock(), RLock(), RLock()
        self._export_lock, self._handover_lock = RLock(), RLock()
        self._write_errors: dict[str, str] = {}  # by file name
        self._exported_position: dict[str, Any] | None = None
        self._exported_handover: tuple[str, int] | None = None
        self._output: OutputFolder | None = None
        self._load()

    @property
    def problems(self) -> list[str]:
        """Event files that are damaged, and files that cannot be written."""
        return [*self._event_log.problems, *self._write_errors.copy().values()]

    @property
    def warnings(self) -> list[str]:
        """Damage that was repaired."""
        return self._snapshots.warnings + self.output.derived.warnings

    @property
    def output(self) -> OutputFolder:
        assert self._output is not None
        return self._output

    def page(self, **extra: Any) -> str:
        self._merge_files()
        with self._lock:
            data = self.exports.page.whole() | self._get_position()
        return render_page(data | self.get_learned_order() | extra | {"served": True})

    def exchange(self, entries: Sequence[Entry], log: str, since: int) -> dict[str, Any]:
        """Save `entries`, and return the events after index `since` of the log with id `log`.

        Raises InputError for a mark outside its image, after saving the other entries.
        """
        with self._lock:
            self._reload_if_changed()
            new = [entry for entry in entries if entry.id not in self.state.entries]
            invalid = [entry for entry in new if self.state.is_outside_image(entry)]
            if valid := [entry for entry in new if entry not in invalid]:
                self._event_log.append(valid)
                self.state.add(valid)
                self._reconcile_format_1(valid)
            events = self.state.log[since if log == self._log_id else 0 :]
            answer = self._get_position() | (self.exports.page.changes(events) if events else {})
        if valid and len(self.state.accepted) <= _MAX_SYNCHRONOUS_EXPORT_FINDS:
            self.write_handover()
        if invalid:
            raise InputError(f"the mark {invalid[0].boxes[0]} lies outside its image")
        return answer | {"problems": self.problems}

    def get_learned_order(self) -> dict[str, Any]:
        with self._ranking_lock:
            with self._lock:
                learner, position = self._learner, self._get_position()
            if self._order[0] != position:
                self._order = position, learner.order()
            return {"canLearn": learner.can_learn, "learned": self._order[1]}

    def export(self, name: str) -> str | bytes | None:
        """An export as of this moment, by its path below the output folder."""
        self._merge_files()
        with self._lock:
            if name.startswith("finds."):
                return self.exports.all_finds().get(name)
            return (self.exports.accepted() | self.exports.searched_ground()).get(name)

    def write_handover(self, force: bool = False) -> None:
        """Write the exports of the accepted finds, if those changed."""
        with self._handover_lock:
            with self._lock:
                exports, revision = self.exports, (self._log_id, self.state.accepted_revision)
            if force or revision != self._exported_handover:
                self._exported_handover = revision if self._write(exports.accepted()) else None

    def write_exports(self) -> None:
        """Merge copied files, and rewrite each derived file that is stale, changed or missing."""
        with self._export_lock:
            self._merge_files()
            with self._lock:
                exports, position = self.exports, self._get_position()
            if position == self._exported_position and self.output.derived.is_unchanged():
                return
            # An event that arrives meanwhile changes the position, which causes another export.
            self.write_handover(force=True)
            page = render_page(exports.page.whole() | self.get_learned_order())
            files = exports.results() | exports.searched_ground() | exports.all_finds()
            is_complete = self._write(files | {"review.html": page}) and not self._write_errors
            self._exported_position = position if is_complete else None

    def _load(self) -> None:
        operation = self._snapshots.load_existing()
        results = operation.results
        output = OutputFolder(self.folder, [Path(i.video or i.path) for i in results.images])
        output.derived = self._output.derived if self._output else output.derived
        draw_missing_views(results.images, output, self.photos)
        for image in results.images:
            place_mosaic(image)
        self._run_id, self._log_id = self._snapshots.save(operation), uuid.uuid4().hex
        known: list[Entry] = self.state.log if self._output else self._event_log.scan()
        self._output = output
        self.state = ReviewState(results, reconciled(known), operation.earlier)
        self.exports = Exports(self.state, self.folder)
        self.views = {views_folder(image): image for image in self.state.photos.values()}
        ranked = self.state.detected[:MAX_FINDS_SHOWN]
        self._learner = Learner(ranked, get_features(ranked))
        self._order = None, None

    def _reload_if_changed(self) -> None:
        if self._snapshots.has_changed():
            self._load()

    def _merge_files(self) -> None:
        """Load a rerun's results and copied event files, and restore events that a copy erased."""
        with self._scan_lock:
            events = self._event_log.scan()
            with self._lock:
                self._reload_if_changed()
                new = [event for event in events if event.id not in self.state.entries]
                self.state.add(new)
                self._reconcile_format_1(new)
            try:
                self._event_log.repair(self.state.is_on_known_image)
                self._write_errors.pop("reviews", None)
            except WriteError as error:
                self._write_errors["reviews"] = f"Review events have no second copy: {error}"

    def _reconcile_format_1(self, new: Sequence[Entry]) -> None:
        if any(event.id.startswith("format-1:") for event in new):
            self.state.add(reconciled(self.state.log))

    def _write(self, files: Files) -> bool:
        """On Windows a file that is open in a spreadsheet cannot be replaced: it is tried again."""
        for name, content in files.items():
            try:
                self.output.derived.write(name, content)
                self._write_errors.pop(name, None)
            except (WriteError, OSError) as error:
                self._write_errors[name] = f"An export is out of date: {error}"
        return not files.keys() & self._write_errors.keys()

    def _get_position(self) -> dict[str, Any]:
        return {"run": self._run_id, "log": self._log_id, "count": len(self.state.log)}
